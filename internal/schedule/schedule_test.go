package schedule_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/database/databasetest"
	"github.com/seckill/seckill/internal/schedule"
)

// With no lock at all, as in an outage, and with runs that fail, the recorded periods still tile time exactly.
func TestNoTickIsLostOrRepeated(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		db := databasetest.Open(t, url)
		var runs, recorded atomic.Int64
		job := schedule.Job{Name: "tile", Every: 20 * time.Millisecond, Run: func(_ context.Context, since, until time.Time) (*database.Rows, error) {
			if runs.Add(1)%4 == 0 {
				return nil, errors.New("this run fails")
			}
			id, _ := database.NewID()
			period := &database.Rows{Table: "discrepancies", Columns: "order_id, expected, charged, found_at"}
			period.Add(id, since.UnixMicro(), until.UnixMicro(), 0)
			return period, nil
		}}
		runner := schedule.Runner{
			DB:      db,
			TryLock: func(context.Context, string) (func(), bool) { return func() {}, true },
			Ran: func(_ string, err error) {
				if err == nil {
					recorded.Add(1)
				}
			},
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var instances sync.WaitGroup
		for range 4 {
			instances.Go(func() { runner.Run(ctx, job) })
		}
		databasetest.Eventually(t, "20 ticks were run", func() bool { return recorded.Load() >= 20 })
		stop()
		instances.Wait()

		var periods []struct{ Expected, Charged int64 }
		if err := db.Gorm.Table("discrepancies").Order("charged").Find(&periods).Error; err != nil || len(periods) < 20 {
			t.Fatal(len(periods), err)
		}
		var end int64
		for _, period := range periods {
			if period.Expected != end || period.Charged <= end {
				t.Fatalf("the period %v follows one that ended at %d", period, end)
			}
			end = period.Charged
		}
	})
}

func TestOnlyARepeatableJobGoesOnAfterAClockWasFast(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		db := databasetest.Open(t, url)
		ticks := &database.Rows{Table: "job_ticks", Columns: "id, version"}
		runner := schedule.Runner{
			DB: db, TryLock: func(context.Context, string) (func(), bool) { return func() {}, true }, Ran: func(string, error) {},
		}
		runs := map[string]*atomic.Int64{"sweep": {}, "report": {}}
		for name := range runs {
			ticks.Add(name, time.Now().Add(time.Hour).UnixMicro())
		}
		if err := db.Insert(t.Context(), ticks); err != nil {
			t.Fatal(err)
		}
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		var jobs sync.WaitGroup
		for name, count := range runs {
			job := schedule.Job{Name: name, Every: 20 * time.Millisecond, Repeatable: name == "sweep"}
			job.Run = func(context.Context, time.Time, time.Time) (*database.Rows, error) { count.Add(1); return nil, nil }
			jobs.Go(func() { runner.Run(ctx, job) })
		}
		databasetest.Eventually(t, "the sweep went on", func() bool { return runs["sweep"].Load() >= 3 })
		stop()
		if jobs.Wait(); runs["report"].Load() > 0 {
			t.Error("a period that had been reported on was run again")
		}
	})
}
