package lockkit

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
)

// MaxNames is the most names that one LockAll takes.
const MaxNames = 4096

// Leases are the holds that one LockAll took. They are safe for concurrent use.
type Leases struct {
	byName map[string]*Lease
	ctx    context.Context
	end    context.CancelCauseFunc
}

// LockAll waits until it holds all the names, or fails as Lock does and holds none.
// A repeated name counts once. Calls cannot deadlock each other, since all lock in sorted order.
func (l *Locker) LockAll(ctx context.Context, names []string, options ...Option) (*Leases, error) {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) == 0 || len(names) > MaxNames {
		return nil, fmt.Errorf("%w: LockAll takes 1 to %d names, not %d", ErrInvalid, MaxNames, len(names))
	}
	for _, name := range names {
		if err := checkName(name); err != nil {
			return nil, err
		}
	}
	all := &Leases{byName: make(map[string]*Lease, len(names))}
	all.ctx, all.end = context.WithCancelCause(context.WithoutCancel(ctx))

	// Losing an earlier name ends the wait for a later one.
	waiting, stopWaiting := context.WithCancel(ctx)
	defer stopWaiting()
	context.AfterFunc(all.ctx, stopWaiting)

	for _, name := range names {
		lease, err := l.Lock(waiting, name, options...)
		if err != nil {
			if unlockErr := all.Unlock(waiting); errors.Is(unlockErr, ErrLost) && ctx.Err() == nil {
				err = unlockErr
			}
			return nil, err
		}
		all.byName[name] = lease
		all.ctx = context.WithValue(all.ctx, leaseKey{l, name}, lease)
		context.AfterFunc(lease.ctx, func() { all.end(context.Cause(lease.ctx)) })
	}
	return all, nil
}

// Token returns the token of one of the names, and zero for any other name.
func (a *Leases) Token(name string) int64 {
	if lease, ok := a.byName[name]; ok {
		return lease.token
	}
	return 0
}

// Context ends on unlock or when any of the names is lost. After a loss its context.Cause is ErrLost.
func (a *Leases) Context() context.Context { return a.ctx }

// Unlock unlocks every name as Lease.Unlock does, and joins their errors.
func (a *Leases) Unlock(ctx context.Context) error {
	a.end(nil)
	failures := make(chan error, len(a.byName))
	var unlocking sync.WaitGroup
	for _, lease := range a.byName {
		unlocking.Go(func() { failures <- lease.Unlock(ctx) })
	}
	unlocking.Wait()
	errs := make([]error, len(a.byName))
	for i := range errs {
		errs[i] = <-failures
	}
	return errors.Join(errs...)
}
