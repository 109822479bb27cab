// Package lockguard keeps a service going while its lock store is down.
//
// The fence alone keeps the data right, so the lock is there for speed and
// fairness. When the store stops answering, a Guard hands out process-local
// locks instead, and goes back to the store as soon as it answers again.
package lockguard

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seckill/seckill/lockkit"
)

// A silent store is noticed within the sum of the first two, which is under a second.
const (
	probeEvery   = 200 * time.Millisecond
	probeTimeout = 750 * time.Millisecond
	maxBackOff   = 2 * time.Second
)

// Guard takes locks in a store while that is up.
type Guard struct {
	store    *lockkit.Locker
	fallback *lockkit.Locker
	log      *slog.Logger

	uptime  atomic.Pointer[uptime]
	stop    context.CancelFunc
	probing sync.WaitGroup
}

// uptime is a stretch of time in which the store works. An outage ends its context, and with it every wait.
type uptime struct {
	context.Context
	end context.CancelCauseFunc
}

// New starts to watch a store. With a nil fallback, locking fails during an outage. The Guard owns both lockers.
func New(store, fallback *lockkit.Locker, log *slog.Logger) *Guard {
	g := &Guard{store: store, fallback: fallback, log: log}
	g.beginUptime()
	ctx, stop := context.WithCancel(context.Background())
	g.stop = stop
	g.probing.Go(func() { g.watch(ctx) })
	return g
}

// Close releases every lock.
func (g *Guard) Close() error {
	g.stop()
	g.probing.Wait()
	if g.fallback != nil {
		defer g.fallback.Close()
	}
	return g.store.Close()
}

// StoreUp reports whether locks are being taken in the store.
func (g *Guard) StoreUp() bool { return g.uptime.Load().Err() == nil }

// Degraded reports whether locks are being taken in the fallback.
func (g *Guard) Degraded() bool { return !g.StoreUp() && g.fallback != nil }

// Lock waits for the named lock. A lock that is merely busy is not an outage, however long it stays so.
func (g *Guard) Lock(ctx context.Context, name string) (token int64, unlock func(), err error) {
	up := g.uptime.Load()
	if up.Err() == nil {
		lease, err := up.during(ctx, g.store.Lock, name)
		if err == nil {
			return lease.Token(), unlocker(up, lease), nil
		}
		if ctx.Err() != nil || errors.Is(err, lockkit.ErrInvalid) {
			return 0, nil, err
		}
		up.end(err)
	}
	if g.fallback == nil {
		return 0, nil, context.Cause(up)
	}
	lease, err := g.fallback.Lock(ctx, name)
	if err != nil {
		return 0, nil, err
	}
	return 0, unlocker(up, lease), nil // its token would mean nothing to other processes
}

// TryLock reports false if another process holds the lock. During an outage, nobody is known to.
func (g *Guard) TryLock(ctx context.Context, name string) (unlock func(), ok bool) {
	up := g.uptime.Load()
	lease, err := up.during(ctx, g.store.TryLock, name)
	if err != nil {
		return func() {}, !errors.Is(err, lockkit.ErrBusy)
	}
	return unlocker(up, lease), true
}

type lockMethod func(context.Context, string, ...lockkit.Option) (*lockkit.Lease, error)

func (up *uptime) during(ctx context.Context, lock lockMethod, name string) (*lockkit.Lease, error) {
	wait, cancel := context.WithCancel(up)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	return lock(wait, name)
}

// unlocker drops Unlock's error. A failed release is repeated by lockkit, a
// loss is logged and counted by it, and the fence has already judged the write.
func unlocker(up *uptime, lease *lockkit.Lease) func() {
	return func() { _ = lease.Unlock(up) }
}

func (g *Guard) beginUptime() {
	ctx, end := context.WithCancelCause(context.Background())
	g.uptime.Store(&uptime{Context: ctx, end: end})
}

func (g *Guard) watch(ctx context.Context) {
	for {
		up := g.uptime.Load()
		for up.Err() == nil {
			if err := g.probe(ctx); ctx.Err() != nil {
				return
			} else if err != nil {
				up.end(err)
			}
			sleep(ctx, up.Done(), probeEvery)
		}
		g.log.Warn("the lock store is unreachable", "degraded", g.Degraded(), "error", context.Cause(up))

		// Jitter keeps all instances from rushing back to a store that has only just come up.
		for wait := probeEvery; ; wait = min(2*wait, maxBackOff) {
			sleep(ctx, nil, wait/2+rand.N(wait/2))
			if err := g.probe(ctx); ctx.Err() != nil {
				return
			} else if err == nil {
				break
			}
		}
		g.beginUptime()
		g.log.Info("the lock store is back")
	}
}

func (g *Guard) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return g.store.Ping(ctx)
}

func sleep(ctx context.Context, wake <-chan struct{}, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-wake:
	case <-time.After(d):
	}
}
