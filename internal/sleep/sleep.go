// Package sleep is time.Sleep that a context can end.
package sleep

import (
	"context"
	"sync"
	"time"
)

// For waits for d, and reports whether ctx is still alive.
func For(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}

// Until is For up to a time, which may have passed.
func Until(ctx context.Context, due time.Time) bool { return For(ctx, time.Until(due)) }

// Repeat calls work in the background with a pause after each call, until stop, which waits for it.
func Repeat(pause time.Duration, work func()) (stop func()) {
	var worker sync.WaitGroup
	ctx, cancel := context.WithCancel(context.Background())
	worker.Go(func() {
		for work(); For(ctx, pause); {
			work()
		}
	})
	return func() {
		cancel()
		worker.Wait()
	}
}
