package lockkit_test

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seckill/seckill/lockkit"
)

// lifetime waits for a lease to be lost, and returns how long that took.
func lifetime(t *testing.T, lease *lockkit.Lease) time.Duration {
	t.Helper()
	started := time.Now()
	<-lease.Context().Done()
	equal(t, "cause", context.Cause(lease.Context()), lockkit.ErrLost)
	is(t, lease.Unlock(t.Context()), lockkit.ErrLost)
	return time.Since(started)
}

func TestLeaseIsRenewedEveryThirdUntilUnlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := newFake()
		lease := lock(t, open(t, store), "a")
		time.Sleep(95 * time.Second)
		is(t, lease.Unlock(t.Context()), nil)
		is(t, lease.Unlock(t.Context()), nil)
		time.Sleep(time.Hour)
		equal(t, "renewals", store.renewals.Load(), 9)
	})
}

func TestLossDeadlineRunsFromWhenTheRequestWasSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		calls := 0
		store := newFake().on("renew", func(context.Context) error {
			if calls++; calls == 1 {
				time.Sleep(4 * time.Second) // sent at 10 s, answered at 14 s
				return nil
			}
			time.Sleep(time.Minute) // and a driver that ignores its context delays nothing
			return nil
		})
		var log strings.Builder
		locker := open(t, store, lockkit.WithLogger(slog.New(slog.NewTextHandler(&log, nil))))
		equal(t, "lifetime", lifetime(t, lock(t, locker, "a")), 37*time.Second)
		is(t, locker.Close(), nil)
		equal(t, "the loss is logged", strings.Contains(log.String(), `msg="lock lost" name=a`), true)
	})
}

func TestRenewalThatVanishesIsRepeatedInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lease := lock(t, open(t, newFake().on("renew", first(2, hang))), "a")
		time.Sleep(time.Hour)
		is(t, lease.Unlock(t.Context()), nil)
	})
}

func TestDroppedLockIsNoticedAtTheNextRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locker := open(t, newFake().on("renew", fail(lockkit.ErrLost)))
		equal(t, "lifetime", lifetime(t, lock(t, locker, "a")), 10*time.Second)
	})
}

func TestStaleGrantIsNotHandedOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		frozen := func(context.Context) error { time.Sleep(time.Minute); return nil }
		store := newFake().on("granted", first(1, frozen)).on("renew", first(1, fail(lockkit.ErrLost)))
		is(t, lock(t, open(t, store), "a").Unlock(t.Context()), nil)
		equal(t, "claims", store.claims.Load(), 2)
	})
}

func TestFixedLeaseIsRenewedOnlyToOutliveASession(t *testing.T) {
	for session, renewals := range map[time.Duration]int64{0: 0, time.Minute: 0, 3 * time.Second: 7} {
		synctest.Test(t, func(t *testing.T) {
			store := newFake()
			store.session = session
			locker := open(t, store)
			equal(t, "lifetime", lifetime(t, lock(t, locker, "a", lockkit.WithFixedLease(10*time.Second))), 9*time.Second)
			equal(t, "renewals", store.renewals.Load(), renewals)
			lock(t, locker, "a")
		})
	}
}

func TestLockContextBoundsTheWaitButNotTheHold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type key struct{}
		ctx, cancel := context.WithCancel(context.WithValue(t.Context(), key{}, "kept"))
		store := newFake()
		lease, err := open(t, store).Lock(ctx, "a")
		is(t, err, nil)
		cancel()
		time.Sleep(time.Hour)
		is(t, lease.Context().Err(), nil)
		equal(t, "value", lease.Context().Value(key{}), any("kept"))
		is(t, lease.Unlock(ctx), nil)
		equal(t, "claims left", store.unreleased.Load(), 0)
	})
}

func TestFailedReleaseIsRepeatedInTheBackground(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locker := open(t, newFake().on("release", first(20, fail(errBroken))))
		err := lock(t, locker, "a").Unlock(t.Context())
		is(t, err, lockkit.ErrUnavailable)
		is(t, err, errBroken)
		lock(t, locker, "a")
	})
}

func TestSilentStoreHoldsUpNeitherUnlockNorClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locker, started := open(t, newFake().on("release", hang)), time.Now()
		is(t, locker.Do(t.Context(), "a", func(context.Context) error { return nil }), nil)
		is(t, locker.Close(), nil)
		equal(t, "time taken", time.Since(started), 3*time.Second)
	})
}

func TestDoSeesCancellationAndReportsLoss(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locker := open(t, newFake().on("renew", fail(lockkit.ErrLost)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		is(t, locker.Do(ctx, "a", hang), context.DeadlineExceeded)
		is(t, locker.Do(t.Context(), "a", func(ctx context.Context) error {
			<-ctx.Done()
			equal(t, "cause", context.Cause(ctx), lockkit.ErrLost)
			return nil
		}), lockkit.ErrLost)
	})
}

func TestDoUnlocksAfterAPanic(t *testing.T) {
	locker := open(t, newFake())
	defer func() {
		equal(t, "panic", recover(), any("bug"))
		_, err := locker.TryLock(t.Context(), "a")
		is(t, err, nil)
	}()
	_ = locker.Do(t.Context(), "a", func(context.Context) error { panic("bug") })
}

func TestReentering(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		type key struct{}
		locker := open(t, newFake().on("renew", fail(lockkit.ErrLost)))
		outer := lock(t, locker, "a")
		_, err := locker.Lock(outer.Context(), "a")
		is(t, err, lockkit.ErrAlreadyHeld)
		_, err = locker.LockAll(outer.Context(), []string{"A", "a"})
		is(t, err, lockkit.ErrAlreadyHeld)
		is(t, locker.Do(t.Context(), "b", func(ctx context.Context) error { return locker.Do(ctx, "b", hang) }), lockkit.ErrAlreadyHeld)

		inner, err := locker.Lock(context.WithValue(outer.Context(), key{}, "inner"), "a", lockkit.Reentrant())
		is(t, err, nil)
		equal(t, "token", inner.Token(), outer.Token())
		equal(t, "value", inner.Context().Value(key{}), any("inner"))
		is(t, inner.Unlock(t.Context()), nil)
		is(t, inner.Context().Err(), context.Canceled)
		_, err = locker.TryLock(t.Context(), "a")
		is(t, err, lockkit.ErrBusy)

		inner, err = locker.Lock(outer.Context(), "a", lockkit.Reentrant())
		is(t, err, nil)
		lifetime(t, inner)
		again, err := locker.Lock(context.WithoutCancel(outer.Context()), "a", lockkit.Reentrant())
		is(t, err, nil)
		equal(t, "a dead lease is not re-entered", again.Token() > outer.Token(), true)
	})
}

func TestLockAllEndsWithAnyOfItsNames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		locker := open(t, newFake().on("renew", first(1, fail(lockkit.ErrLost))))
		all, err := locker.LockAll(t.Context(), []string{"b", "a", "b"})
		is(t, err, nil)
		equal(t, "tokens", all.Token("a") > 0 && all.Token("b") > 0 && all.Token("c") == 0, true)
		_, err = locker.Lock(all.Context(), "b")
		is(t, err, lockkit.ErrAlreadyHeld)
		<-all.Context().Done()
		equal(t, "cause", context.Cause(all.Context()), lockkit.ErrLost)
		is(t, all.Unlock(t.Context()), lockkit.ErrLost)

		lock(t, locker, "b")
		_, err = locker.LockAll(t.Context(), []string{"a", "b"}, lockkit.WithFixedLease(time.Second))
		is(t, err, lockkit.ErrLost)
	})
}

func TestStoreTimeoutIsNotTheCallersDeadline(t *testing.T) {
	for _, failure := range []error{context.DeadlineExceeded, lockkit.ErrLost} {
		_, err := open(t, newFake().on("acquire", fail(failure))).Lock(t.Context(), "a")
		is(t, err, lockkit.ErrUnavailable)
		equal(t, "also matches "+failure.Error(), errors.Is(err, failure), false)
	}
}

func TestInvalidArgumentsAreRefused(t *testing.T) {
	locker := open(t, newFake())
	for _, name := range []string{"", strings.Repeat("x", lockkit.MaxNameLength+1)} {
		_, err := locker.Lock(t.Context(), name)
		is(t, err, lockkit.ErrInvalid)
	}
	for _, option := range []lockkit.Option{lockkit.WithLease(30), lockkit.WithFixedLease(-time.Second), lockkit.WithTurnLimit(0), lockkit.WithTurnLimit(1025)} {
		_, err := locker.Lock(t.Context(), "a", option)
		is(t, err, lockkit.ErrInvalid)
	}
	_, err := locker.LockAll(t.Context(), nil)
	is(t, err, lockkit.ErrInvalid)
	_, err = locker.OncePerTick(t.Context(), "a", time.Time{}, hang)
	is(t, err, lockkit.ErrInvalid)
	is(t, locker.Every(t.Context(), "a", 0, nil), lockkit.ErrInvalid)

	is(t, locker.Close(), nil)
	_, err = locker.Lock(t.Context(), "a")
	is(t, err, lockkit.ErrClosed)
	is(t, locker.Ping(t.Context()), lockkit.ErrClosed)
}
