package lockguard_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seckill/seckill/internal/lockguard"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/memlock"
)

// silenceable is a store whose probes can be made to hang.
type silenceable struct {
	driver.Driver
	silent chan bool
}

func (s silenceable) set(silent bool) { <-s.silent; s.silent <- silent }

func (s silenceable) Ping(ctx context.Context) error {
	silent := <-s.silent
	if s.silent <- silent; silent {
		<-ctx.Done()
	}
	return ctx.Err()
}

func newGuard(t *testing.T, fallback *lockkit.Locker) (*lockguard.Guard, silenceable) {
	t.Helper()
	store := silenceable{memlock.New(), make(chan bool, 1)}
	store.silent <- false
	guard := lockguard.New(lockkit.New(store), fallback, slog.New(slog.DiscardHandler))
	t.Cleanup(func() { _ = guard.Close() })
	if token, _, err := guard.Lock(t.Context(), "held"); err != nil || token == 0 {
		t.Fatal(token, err)
	}
	return guard, store
}

func TestAWaiterMovesToTheFallbackWithinASecondAndTheGuardReturnsByItself(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, store := newGuard(t, lockkit.New(memlock.New()))
		synctest.Wait()
		store.set(true)
		began := time.Now()
		_, unlock, err := guard.Lock(t.Context(), "held")
		if err != nil || time.Since(began) > time.Second || !guard.Degraded() {
			t.Fatalf("%v after %v; degraded is %v", err, time.Since(began), guard.Degraded())
		}
		unlock()
		if _, ok := guard.TryLock(t.Context(), "held"); !ok {
			t.Error("a job would not run during the outage")
		}

		time.Sleep(time.Minute)
		store.set(false)
		time.Sleep(3 * time.Second)
		if _, ok := guard.TryLock(t.Context(), "held"); ok || guard.Degraded() {
			t.Error("the store is not in use again")
		}
	})
}

func TestWithoutAFallbackAnOutageFailsTheWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, store := newGuard(t, nil)
		store.set(true)
		if _, _, err := guard.Lock(t.Context(), "held"); !errors.Is(err, lockkit.ErrUnavailable) || guard.Degraded() || guard.StoreUp() {
			t.Error(err, guard.Degraded(), guard.StoreUp())
		}
	})
}

func TestNeitherABusyLockNorABadNameIsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		guard, _ := newGuard(t, lockkit.New(memlock.New()))
		for _, name := range []string{"held", strings.Repeat("x", 2000)} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			if _, _, err := guard.Lock(ctx, name); err == nil || !guard.StoreUp() {
				t.Error(err, guard.StoreUp())
			}
			cancel()
		}
	})
}
