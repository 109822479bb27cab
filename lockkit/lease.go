package lockkit

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"time"
)

// A Lease is one hold of one name. It is safe for concurrent use.
type Lease struct {
	locker   *Locker
	name     string
	observer Observer
	ctx      context.Context
	end      context.CancelCauseFunc

	// While it waits:
	place    *list.Element
	ticket   uint64
	answered chan struct{}
	refusal  error

	// Once it is granted:
	turn    *turn // nil if the lease re-entered another
	token   int64
	granted time.Time
}

// leaseKey finds the lease that a context carries.
type leaseKey struct {
	locker *Locker
	name   string
}

func newLease(parent context.Context, l *Locker, name string, observer Observer) *Lease {
	lease := &Lease{locker: l, name: name, observer: observer}
	lease.ctx, lease.end = context.WithCancelCause(context.WithValue(parent, leaseKey{l, name}, lease))
	return lease
}

// Name returns the name that is locked.
func (l *Lease) Name() string { return l.name }

// Token returns a number greater than that of any earlier holder of the name.
// It can exceed 2^53, so send it through JSON as a string.
func (l *Lease) Token() int64 { return l.token }

// Context has the values of the context that was given to Lock, and ends on
// unlock or loss. After a loss its context.Cause is ErrLost.
func (l *Lease) Context() context.Context { return l.ctx }

// Unlock ends the lease and releases the lock, even if ctx has ended. It returns
// ErrLost if the lock had been lost. It returns ErrUnavailable if the store does
// not confirm the release, which is then repeated in the background; it waits for
// that no more than a second past the end of ctx. A second call is harmless.
func (l *Lease) Unlock(ctx context.Context) error {
	if l.turn == nil {
		l.end(nil)
		return l.loss()
	}
	l.locker.mu.Lock()
	now := time.Now()
	l.turn.expireIfDue(now)
	holding := l.turn.holder == l
	l.end(nil)
	last := holding && !l.turn.passOn(now)
	watched := last && !l.turn.alarm.Stop()
	if watched {
		l.turn.released = make(chan error, 1)
	}
	l.locker.mu.Unlock()
	if !holding {
		return l.loss()
	}

	var err error
	switch {
	case watched:
		err = l.turn.awaitRelease(ctx, now)
	case last:
		err = l.turn.releaseHere(ctx, now)
	}
	l.observer.HoldEnded(l.name, now.Sub(l.granted), errors.Is(err, ErrLost))
	return err
}

func (l *Lease) loss() error {
	if cause := context.Cause(l.ctx); errors.Is(cause, ErrLost) {
		return cause
	}
	return nil
}

// reenter returns a lease that has the values of ctx and ends no later than l.
func (l *Lease) reenter(ctx context.Context, s *settings, wait bool) (*Lease, error) {
	switch {
	case s.reentrant:
		inner := &Lease{name: l.name, token: l.token}
		inner.ctx, inner.end = context.WithCancelCause(withValuesOf{l.ctx, context.WithoutCancel(ctx)})
		return inner, nil
	case wait:
		return nil, fmt.Errorf("%w: %q", ErrAlreadyHeld, l.name)
	default:
		return nil, fmt.Errorf("%w: %w", ErrBusy, ErrAlreadyHeld)
	}
}

// withValuesOf is a context that prefers the values of another to its own.
type withValuesOf struct {
	context.Context
	values context.Context
}

func (c withValuesOf) Value(key any) any {
	if value := c.values.Value(key); value != nil {
		return value
	}
	return c.Context.Value(key)
}
