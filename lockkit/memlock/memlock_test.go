package memlock

import (
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/locktest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestConformance(t *testing.T) {
	store := New()
	locktest.Run(t, locktest.Backend{
		Lease: time.Second,
		Open:  func(*testing.T, []string, time.Duration) driver.Driver { return store },
		Leftovers: func(_ *testing.T, name string) int {
			store.mu.Lock()
			defer store.mu.Unlock()
			if queue, ok := store.queues[name]; ok {
				return 1 + queue.Len()
			}
			return 0
		},
	})
}
