package lockkit_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seckill/seckill/lockkit"
)

// A world is three processes that use a slow and failing store at random.
type world struct {
	*testing.T
	store *fake

	mu     sync.Mutex
	random *rand.Rand
	latest map[string]*lockkit.Lease

	waiting, held, granted atomic.Int64
}

func (w *world) WaitStarted(string)                    { w.waiting.Add(1) }
func (w *world) HoldEnded(string, time.Duration, bool) { w.held.Add(-1) }
func (w *world) Renewed(string, error)                 {}
func (w *world) WaitEnded(_ string, _ time.Duration, err error) {
	if w.waiting.Add(-1); err == nil {
		w.held.Add(1)
		w.granted.Add(1)
	}
}

func oneOf[T any](w *world, choices ...T) T {
	w.mu.Lock()
	defer w.mu.Unlock()
	return choices[w.random.IntN(len(choices))]
}

// duration has few values, so that events often fall on the same instant and race.
func (w *world) duration() time.Duration {
	return time.Duration(oneOf(w, 0, 0, 1, 1, 10, 100, 300, 900, 2000)) * time.Millisecond
}

func (w *world) misbehave(ctx context.Context, call string) error {
	select {
	case <-time.After(oneOf(w, 0, 0, 0, w.duration())):
	case <-ctx.Done():
		return ctx.Err()
	}
	if call == "release" {
		return oneOf(w, nil, nil, errBroken)
	}
	return oneOf(w, nil, nil, nil, nil, nil, nil, errBroken, lockkit.ErrLost)
}

// check is the lock's promise: a live lease has a higher token than any before it, and those have all ended.
func (w *world) check(lease *lockkit.Lease) {
	w.mu.Lock()
	defer w.mu.Unlock()
	earlier := w.latest[lease.Name()]
	earlierLives := earlier != nil && earlier.Context().Err() == nil
	if lease.Context().Err() != nil {
		return
	}
	if earlier != nil && (earlierLives || earlier.Token() >= lease.Token()) {
		w.Errorf("token %d was granted after %d, which lives: %v", lease.Token(), earlier.Token(), earlierLives)
	}
	w.latest[lease.Name()] = lease
}

func (w *world) useOnce(locker *lockkit.Locker) {
	timeout, started := 3*w.duration(), time.Now()
	ctx, cancel := context.WithTimeout(w.Context(), timeout)
	defer cancel()
	take := oneOf(w, locker.Lock, locker.Lock, locker.Lock, locker.TryLock)
	usual := lockkit.WithLease(time.Second)
	lease, err := take(ctx, oneOf(w, "a", "a", "b"), oneOf(w, usual, usual, usual, lockkit.WithFixedLease(time.Second), lockkit.WithTurnLimit(1), lockkit.WithTurnLimit(2)))
	if took := time.Since(started); took > timeout+100*time.Millisecond {
		w.Errorf("a call with a deadline of %v took %v", timeout, took)
	}
	if err != nil {
		if !errors.Is(err, ctx.Err()) && !errors.Is(err, lockkit.ErrBusy) && !errors.Is(err, lockkit.ErrUnavailable) && !errors.Is(err, lockkit.ErrClosed) {
			w.Errorf("unexpected error: %v", err)
		}
		return
	}
	w.check(lease)
	time.Sleep(w.duration())
	err = lease.Unlock(ctx)
	if cause := context.Cause(lease.Context()); cause == nil || errors.Is(cause, lockkit.ErrLost) != errors.Is(err, lockkit.ErrLost) {
		w.Errorf("Unlock returned %v, and the lease's cause is %v", err, cause)
	}
}

// The bubble itself fails a seed that deadlocks or leaves a goroutine behind.
func TestRandomUseOfAFailingStore(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := &world{T: t, store: newFake(), random: rand.New(rand.NewPCG(seed, 0)), latest: map[string]*lockkit.Lease{}}
				w.store.before = w.misbehave
				var users sync.WaitGroup
				var lockers []*lockkit.Locker
				for range 3 {
					locker := open(t, w.store, lockkit.WithLease(time.Second), lockkit.WithObserver(w))
					lockers = append(lockers, locker)
					for range 4 {
						users.Go(func() {
							for range 20 {
								w.useOnce(locker)
							}
						})
					}
				}
				closesEarly := seed%4 == 0
				if closesEarly {
					time.Sleep(5 * time.Second)
					is(t, lockers[0].Close(), nil)
				}
				users.Wait()
				time.Sleep(time.Minute)
				equal(t, "waits without an end", w.waiting.Load(), 0)
				equal(t, "holds without an end", w.held.Load(), 0)
				if !closesEarly { // Close may give up on a release
					equal(t, "claims never released", w.store.unreleased.Load(), 0)
					equal(t, "some call succeeded", w.granted.Load() > 0, true)
				}
			})
		})
	}
}
