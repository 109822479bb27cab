package services

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seckill/seckill/internal/sleep"
)

func TestAFloodOfQueriesIsServedAtTheFullRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const takes, flood = 100 * time.Millisecond, 30 * time.Second
		const capacity = queriesAtOnce * int64(flood/takes)
		var (
			limit   = newQueryLimit(4096)
			clients sync.WaitGroup
			served  atomic.Int64
		)
		for range 3 * capacity {
			clients.Go(func() {
				err := limit.run(t.Context(), func(ctx context.Context) error {
					sleep.For(ctx, takes)
					return ctx.Err()
				})
				if err == nil {
					served.Add(1)
				}
			})
			time.Sleep(flood / time.Duration(3*capacity))
		}
		clients.Wait()
		if served.Load() < capacity {
			t.Errorf("%d were served, and there was time for %d", served.Load(), capacity)
		}
	})
}
