package lockkit

import (
	"context"
	"errors"
	"fmt"
	"time"
)

// markTimeout bounds one read or write of a job's last tick.
const markTimeout = 5 * time.Second

// OncePerTick runs job under the lock name, unless some process has already
// completed it for this tick or a later one, and reports whether it ran.
//
// The tick is the time at which the job was due, such as time.Now().Truncate(period),
// to the millisecond. The store keeps the last completed tick of each name, so
// neither a short job nor a late clock repeats one. A job that fails, or whose
// process dies before the tick is recorded, is left for the next caller to run.
func (l *Locker) OncePerTick(ctx context.Context, name string, tick time.Time, job func(context.Context) error, options ...Option) (ran bool, err error) {
	if tick.UnixMilli() < 1 || tick.Year() > 9999 {
		return false, fmt.Errorf("%w: a tick is in the years 1970 to 9999, not at %v", ErrInvalid, tick)
	}
	err = l.Do(ctx, name, func(ctx context.Context) error {
		last, err := l.mark(ctx, name, 0)
		if err != nil || last >= tick.UnixMilli() {
			return err
		}
		ran = true
		if err := job(ctx); err != nil {
			return err
		}
		_, err = l.mark(context.WithoutCancel(ctx), name, tick.UnixMilli())
		return err
	}, options...)
	return ran, err
}

// Every calls OncePerTick now and at each multiple of period, until ctx ends or the
// Locker is closed, and returns the reason. Other failures are logged. Ticks that
// pass while the job is running are skipped, except for the latest.
func (l *Locker) Every(ctx context.Context, name string, period time.Duration, job func(ctx context.Context, tick time.Time) error, options ...Option) error {
	if period < time.Millisecond {
		return fmt.Errorf("%w: a period is at least 1ms, not %v", ErrInvalid, period)
	}
	for {
		tick := time.Now().Truncate(period)
		_, err := l.OncePerTick(ctx, name, tick, func(ctx context.Context) error { return job(ctx, tick) }, options...)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, ErrClosed), errors.Is(err, ErrInvalid):
			return err
		case err != nil:
			l.settings.with(options).logger.Error("job failed", "name", name, "tick", tick, "error", err)
		}
		select {
		case <-time.After(time.Until(tick.Add(period))):
		case <-ctx.Done():
			return ctx.Err()
		case <-l.tidying.Done():
			return ErrClosed
		}
	}
}

func (l *Locker) mark(ctx context.Context, name string, floor int64) (int64, error) {
	attempt, cancel := context.WithTimeout(ctx, markTimeout)
	defer cancel()
	last, err := l.driver.Mark(attempt, name, floor)
	switch {
	case err == nil:
		return last, nil
	case ctx.Err() != nil:
		return 0, ctx.Err()
	default:
		return 0, unavailable(err)
	}
}
