// Package lockkit provides distributed locks that behave alike on Redis,
// ZooKeeper, etcd and MySQL: waiting in order, renewal, a signal when a lock is
// lost, fencing tokens and re-entrancy.
//
// Make a Locker with lockurl.Open, or with New and the driver of a back end, and
// share it across the process. A lease cannot stop a holder that was frozen from
// waking up and writing, so where that matters have the guarded resource check
// Lease.Token or a version of its own.
package lockkit

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

// closeGrace is how long Close waits for the store to confirm its releases.
const closeGrace = 2 * time.Second

// A Locker takes locks in one store. It is safe for concurrent use.
type Locker struct {
	driver   driver.Driver
	settings *settings

	// tidying outlives Close by closeGrace at most, and bounds the releases.
	tidying     context.Context
	stopTidying context.CancelFunc
	goroutines  sync.WaitGroup
	closeOnce   func() error

	mu     sync.Mutex // also guards every line, turn and lease
	closed bool
	lines  map[*line]struct{}
	shared map[lineKey]*line // the lines that a new waiter may join
}

// New returns a Locker that owns the driver. Invalid options fail its calls with ErrInvalid.
func New(store driver.Driver, options ...Option) *Locker {
	l := &Locker{
		driver:   store,
		settings: defaults().with(options),
		lines:    map[*line]struct{}{},
		shared:   map[lineKey]*line{},
	}
	l.tidying, l.stopTidying = context.WithCancel(context.Background())
	l.closeOnce = sync.OnceValue(l.close)
	return l
}

// Lock waits until it holds name. The context bounds the wait, never the hold.
//
// A failure matches the context's own error, or ErrUnavailable if the store cannot
// be reached. It leaves nothing behind, at the latest one lease after the store is back.
func (l *Locker) Lock(ctx context.Context, name string, options ...Option) (*Lease, error) {
	return l.lock(ctx, name, l.settings.with(options), true)
}

// TryLock is Lock, except that it returns ErrBusy rather than wait for another holder.
func (l *Locker) TryLock(ctx context.Context, name string, options ...Option) (*Lease, error) {
	return l.lock(ctx, name, l.settings.with(options), false)
}

// Do calls work while it holds name. The context that work gets ends when ctx
// does or the lock is lost. A loss is reported even if work succeeded; a failure
// to release is not, since the work was done under the lock all the same.
func (l *Locker) Do(ctx context.Context, name string, work func(context.Context) error, options ...Option) (err error) {
	lease, err := l.Lock(ctx, name, options...)
	if err != nil {
		return err
	}
	working, stop := context.WithCancelCause(context.WithValue(ctx, leaseKey{l, name}, lease))
	detach := context.AfterFunc(lease.ctx, func() { stop(context.Cause(lease.ctx)) })
	defer func() {
		detach()
		stop(nil)
		if unlockErr := lease.Unlock(working); errors.Is(unlockErr, ErrLost) {
			err = errors.Join(unlockErr, err)
		}
	}()
	return work(working)
}

func (l *Locker) lock(ctx context.Context, name string, s *settings, wait bool) (*Lease, error) {
	if err := errors.Join(checkName(name), s.check()); err != nil {
		return nil, err
	}
	if outer, ok := ctx.Value(leaseKey{l, name}).(*Lease); ok && outer.ctx.Err() == nil && ctx.Err() == nil {
		return outer.reenter(ctx, s, wait)
	}
	lease := newLease(context.WithoutCancel(ctx), l, name, s.observer)
	started := time.Now()
	s.observer.WaitStarted(name)
	err := l.await(ctx, lease, s, wait)
	s.observer.WaitEnded(name, time.Since(started), err)
	if err != nil {
		return nil, err
	}
	return lease, nil
}

// Ping makes a cheap round trip, and fails with ErrUnavailable if locks could not
// be granted. If ctx ends first, the error matches the context's as well.
func (l *Locker) Ping(ctx context.Context) error {
	l.mu.Lock()
	closed := l.closed
	l.mu.Unlock()
	if closed {
		return ErrClosed
	}
	err := l.driver.Ping(ctx)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%w: %w", unavailable(err), ctx.Err())
	default:
		return unavailable(err)
	}
}

// Guarantees returns what the back end promises beyond what all of them do.
func (l *Locker) Guarantees() driver.Guarantees { return l.driver.Guarantees() }

// Close fails the waiting calls with ErrClosed, ends the leases that are still
// held as lost, releases them, and closes the driver. It never closes a client
// that the caller gave to the driver. A second call is harmless.
func (l *Locker) Close() error { return l.closeOnce() }

func (l *Locker) close() error {
	l.mu.Lock()
	l.closed = true
	for ln := range l.lines {
		ln.dismiss(ErrClosed)
		if ln.turn != nil {
			ln.turn.lose(errLostToClose)
		}
	}
	l.mu.Unlock()

	closeDriver := sync.OnceValue(func() error {
		l.stopTidying()
		return l.driver.Close()
	})
	impatience := time.AfterFunc(closeGrace, func() { _ = closeDriver() }) // its result is returned below
	defer impatience.Stop()
	l.goroutines.Wait()
	return closeDriver()
}
