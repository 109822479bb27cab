package lockkit_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/memlock"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var errBroken = errors.New("connection reset")

// A fake is memlock with counters, and with a hook that can delay or fail each call before it runs.
type fake struct {
	driver.Driver
	before                       func(ctx context.Context, call string) error
	session                      time.Duration // replaces the lease, if set
	claims, renewals, unreleased atomic.Int64
}

func newFake() *fake {
	return &fake{Driver: memlock.New(), before: func(context.Context, string) error { return nil }}
}

func (f *fake) Claim(request driver.Request) driver.Claim {
	f.claims.Add(1)
	f.unreleased.Add(1)
	return &fakeClaim{f.Driver.Claim(request), f}
}

type fakeClaim struct {
	driver.Claim
	store *fake
}

func (c *fakeClaim) Acquire(ctx context.Context) (driver.Grant, error) {
	if err := c.store.before(ctx, "acquire"); err != nil {
		return driver.Grant{}, err
	}
	grant, err := c.Claim.Acquire(ctx)
	if c.store.session > 0 {
		grant.Lease = c.store.session
	}
	if err == nil {
		err = c.store.before(ctx, "granted")
	}
	return grant, err
}

func (c *fakeClaim) Renew(ctx context.Context) error {
	c.store.renewals.Add(1)
	return c.store.before(ctx, "renew")
}

func (c *fakeClaim) Release(ctx context.Context) error {
	if err := c.store.before(ctx, "release"); err != nil {
		return err
	}
	c.store.unreleased.Add(-1)
	return c.Claim.Release(ctx)
}

// on makes the fake run hook before each call of one kind.
func (f *fake) on(call string, hook func(context.Context) error) *fake {
	earlier := f.before
	f.before = func(ctx context.Context, c string) error {
		if c == call {
			return hook(ctx)
		}
		return earlier(ctx, c)
	}
	return f
}

func hang(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}

// first runs hook for the first count calls, and lets the rest through.
func first(count int64, hook func(context.Context) error) func(context.Context) error {
	var calls atomic.Int64
	return func(ctx context.Context) error {
		if calls.Add(1) > count {
			return nil
		}
		return hook(ctx)
	}
}

func fail(err error) func(context.Context) error { return func(context.Context) error { return err } }

func open(t *testing.T, store driver.Driver, options ...lockkit.Option) *lockkit.Locker {
	locker := lockkit.New(store, options...)
	t.Cleanup(func() { is(t, locker.Close(), nil) })
	return locker
}

func lock(t *testing.T, locker *lockkit.Locker, name string, options ...lockkit.Option) *lockkit.Lease {
	t.Helper()
	lease, err := locker.Lock(t.Context(), name, options...)
	is(t, err, nil)
	return lease
}

func is(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
