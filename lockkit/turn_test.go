package lockkit_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/memlock"
)

// served queues one goroutine for each letter of arrivals, in the process of that
// letter, and returns the order in which they get the lock. A capital arrives
// only once the first of them holds it.
func served(t *testing.T, arrivals string, hold time.Duration, options ...lockkit.Option) (order string, claims int64) {
	synctest.Test(t, func(t *testing.T) {
		store := newFake()
		processes := map[rune]*lockkit.Locker{'a': open(t, store, options...), 'b': open(t, store, options...)}
		blocker := lock(t, open(t, store), "name")
		var all sync.WaitGroup
		for i, letter := range arrivals {
			if letter < 'a' {
				is(t, blocker.Unlock(t.Context()), nil)
				synctest.Wait()
			}
			all.Go(func() {
				_ = processes[letter|' '].Do(t.Context(), "name", func(context.Context) error {
					order += strconv.Itoa(i)
					time.Sleep(hold)
					return nil
				})
			})
			synctest.Wait()
		}
		is(t, blocker.Unlock(t.Context()), nil)
		all.Wait()
		claims = store.claims.Load() - 1
	})
	return order, claims
}

func TestTurns(t *testing.T) {
	for _, c := range []struct {
		name, arrivals string
		hold           time.Duration
		limit          int
		order          string
		claims         int64
	}{
		{"a process keeps one place", "ababa", time.Millisecond, 256, "02413", 2},
		{"a latecomer waits for the next turn", "aabA", time.Millisecond, 256, "0123", 3},
		{"a turn is bounded in count", "aaaab", time.Millisecond, 2, "01423", 3},
		{"a turn is bounded in time", "aaaab", 30 * time.Millisecond, 256, "01423", 3},
		{"a limit of one is strict order", "aabab", time.Millisecond, 1, "01234", 5},
	} {
		t.Run(c.name, func(t *testing.T) {
			order, claims := served(t, c.arrivals, c.hold, lockkit.WithTurnLimit(c.limit))
			equal(t, "order", order, c.order)
			equal(t, "claims", claims, c.claims)
		})
	}
}

func TestEveryRunsEachTickOnceAndAFailedTickAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, runs := memlock.New(), map[int]int{}
		ctx, cancel := context.WithTimeout(t.Context(), 270*time.Second)
		defer cancel()
		var instances sync.WaitGroup
		for range 3 {
			locker := open(t, store)
			instances.Go(func() {
				_ = locker.Every(ctx, "job", time.Minute, func(_ context.Context, tick time.Time) error {
					if runs[tick.UTC().Minute()]++; tick.UTC().Minute() == 2 && runs[2] == 1 {
						return errBroken
					}
					return nil
				})
			})
			time.Sleep(time.Second)
		}
		instances.Wait()
		equal(t, "runs a minute", [...]int{runs[0], runs[1], runs[2], runs[3], runs[4], runs[5]}, [...]int{1, 1, 2, 1, 1, 0})
	})
}
