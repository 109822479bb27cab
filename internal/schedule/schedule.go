// Package schedule runs jobs once for each tick, however many instances run the same schedule.
//
// The lock keeps instances from doing the same work at once, and frees the job
// when its runner dies. What makes a tick count once is the database: the tick
// is recorded in the same transaction as its results. So a lock store that is
// down or has lost its data can neither lose a tick nor repeat one.
package schedule

import (
	"context"
	"errors"
	"time"

	"gorm.io/gorm/clause"

	"github.com/seckill/seckill/internal/database"
)

// Job is work that is due at every multiple of Every.
type Job struct {
	Name  string
	Every time.Duration
	// Lag delays each tick, so that the commits that were under way at its time have landed.
	Lag time.Duration
	// Repeatable says that a tick may run again after a clock was wrong. A clock that was
	// an hour fast would otherwise stop the job for an hour, on every instance.
	Repeatable bool
	// Run does the work from the last recorded tick up to this one. What it
	// writes itself must be safe to repeat. What must be written exactly once
	// it returns, to be inserted with the tick.
	Run func(ctx context.Context, since, until time.Time) (results *database.Rows, err error)
}

// Runner runs jobs for one instance.
type Runner struct {
	DB *database.DB
	// TryLock reports false only if another instance is known to hold the lock.
	TryLock func(ctx context.Context, name string) (unlock func(), ok bool)
	// Ran hears of each tick that this instance recorded, and of each failure.
	Ran func(job string, err error)
}

// jobTick is the last tick that a job ran for.
type jobTick struct {
	ID      string // the job's name
	Version int64  // the time of the tick, in Unix microseconds
}

// clockSlack is how far ahead of this instance's clock another's may be without being taken for wrong.
const clockSlack = 2 * time.Second

// due reports whether a tick has yet to run, given the last one recorded.
func (j Job) due(tick, last time.Time) bool {
	return tick.After(last) || j.Repeatable && time.Until(last) > clockSlack
}

var errTaken = errors.New("another instance has this tick")

// Run runs a job until ctx ends. It looks every second, so a tick whose runner died or failed is soon taken over.
func (r Runner) Run(ctx context.Context, job Job) {
	var done time.Time
	interval := min(job.Every, time.Second)
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			ticker.Reset(interval)
		}
		if tick := time.Now().Add(-job.Lag).Truncate(job.Every); job.due(tick, done) {
			ran, err := r.runTick(ctx, job, tick)
			if err == nil {
				done = tick
			}
			if (ran || err != nil) && !errors.Is(err, errTaken) && ctx.Err() == nil {
				r.Ran(job.Name, err)
				if err != nil {
					// The fault may be this instance's alone, so let the others get to the lock first.
					ticker.Reset(2 * interval)
				}
			}
		}
	}
}

// runTick returns nil once the tick is recorded, and reports whether this call did it.
func (r Runner) runTick(ctx context.Context, job Job, tick time.Time) (ran bool, err error) {
	unlock, ok := r.TryLock(ctx, "job/"+job.Name)
	if !ok {
		return false, errTaken
	}
	defer unlock()

	last, err := r.lastTick(ctx, job.Name)
	if err != nil || !job.due(tick, time.UnixMicro(last)) {
		return false, err
	}
	results, err := job.Run(ctx, time.UnixMicro(min(last, tick.UnixMicro())), tick)
	if err != nil {
		return false, err
	}
	return true, r.DB.Transact(ctx, func(tx *database.Tx) error {
		recorded, err := tx.LockRows(ctx, "job_ticks", []string{job.Name}, database.WaitForLocked)
		if err != nil {
			return err
		}
		if recorded[job.Name] != last {
			return errTaken
		}
		next := &database.Rows{Table: "job_ticks", Columns: "id, version"}
		next.Add(job.Name, tick.UnixMicro())
		tx.Overwrite(next, "version")
		if results != nil {
			tx.Insert(results)
		}
		return nil
	})
}

func (r Runner) lastTick(ctx context.Context, name string) (int64, error) {
	last := jobTick{ID: name}
	db := r.DB.Gorm.WithContext(ctx)
	found := db.Limit(1).Find(&last, "id = ?", name)
	if found.Error != nil || found.RowsAffected > 0 {
		return last.Version, found.Error
	}
	return 0, db.Clauses(clause.OnConflict{DoNothing: true}).Create(&last).Error
}
