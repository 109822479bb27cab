package services

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/seckill/seckill/internal/sleep"
)

const (
	// retryAfter is how long a client that was turned away is asked to stay away.
	retryAfter = time.Second
	// promptRefusals is how many a second, for each processor, are sent without delay.
	promptRefusals = 500
)

// brake keeps refusals from crowding out sales. A refusal costs a third as much as a sale, and the
// connection that it frees brings the next request at once. So in a flood, refusals are held back.
type brake struct {
	prompt *rate.Limiter
	held   *semaphore.Weighted // a crowd that just opens more connections must not fill the memory
}

func newBrake(processors, maxHeld int) *brake {
	perSecond := promptRefusals * processors
	return &brake{prompt: rate.NewLimiter(rate.Limit(perSecond), perSecond), held: semaphore.NewWeighted(int64(maxHeld))}
}

// hold returns when the refusal of a request may be sent: at once, or retryAfter from its arrival.
func (b *brake) hold(ctx context.Context, arrived time.Time) {
	if b.prompt.Allow() || !b.held.TryAcquire(1) {
		return
	}
	defer b.held.Release(1)
	sleep.Until(ctx, arrived.Add(retryAfter))
}
