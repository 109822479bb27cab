// Package driver is the interface between lockkit and a lock store.
//
// It is not yet stable: a release of lockkit may change it. Programs that only
// take locks never need it. Package locktest checks an implementation.
//
// A driver grants a name to one claim at a time, and that is all. Queueing the
// goroutines of a process, renewing on time, noticing a missed deadline and
// repeating a failed release are lockkit's work.
package driver

import (
	"context"
	"errors"
	"time"
)

// Lockkit reports any error of a driver other than these as an unavailable store.
var (
	// ErrBusy means that another claim holds the name.
	ErrBusy = errors.New("lockkit: the lock is held")
	// ErrLost means that the store no longer knows the claim.
	ErrLost = errors.New("lockkit: the lock was lost")
)

// MaxSequence is the greatest Grant.Sequence, which is also the greatest mark.
const MaxSequence = 1<<53 - 1

// A Driver is one process's connection to a lock store. It is safe for
// concurrent use, and its calls return soon after their context ends.
type Driver interface {
	// Claim prepares one attempt to hold a name, without any I/O. Claims of one
	// driver exclude each other exactly as those of different processes do.
	Claim(Request) Claim

	// Mark raises the number stored under name to at least floor, and returns
	// the number that is then stored. It starts at zero and never expires. Marks
	// are apart from locks of the same name; lockkit keeps a job's last tick in one.
	Mark(ctx context.Context, name string, floor int64) (int64, error)

	// Ping makes a cheap round trip that fails if locks could not be granted.
	Ping(ctx context.Context) error

	// Guarantees is constant.
	Guarantees() Guarantees

	// Close makes the calls in progress return, waits for the driver's own
	// goroutines, and closes the connections that it opened itself.
	Close() error
}

// A Request says what a claim is for.
type Request struct {
	// Name is 1 to 1,024 arbitrary bytes. Different names are different locks.
	Name string
	// Lease is how long the store should keep the claim of a process that has gone silent.
	Lease time.Duration
	// Wait is false if Acquire should return ErrBusy rather than wait.
	Wait bool
	// Again is true if this process has only just released the name. A store
	// without a queue should give other processes a chance first, as Poll does.
	Again bool
}

// A Claim is one place in the queue for a name, and then the hold on it.
//
// Lockkit calls Acquire once, then Renew any number of times if that succeeded,
// and then always Release. It makes one call at a time.
type Claim interface {
	// Acquire returns once the claim holds the name, and keeps its place alive
	// until then. It returns ErrLost if the place was taken away; lockkit then
	// queues again. It fails promptly if it cannot reach the store at all, and
	// within about a lease if the store goes silent.
	//
	// It need not tidy up after a failure, since Release follows. When ctx ends
	// it may first wait for the reply to a request in flight, so that Release
	// cannot overtake that request: no caller is kept waiting meanwhile.
	Acquire(ctx context.Context) (Grant, error)

	// Renew returns nil only if the store will keep the hold for Grant.Lease
	// from the moment that Renew was called. It returns ErrLost if the hold is
	// gone, and never takes it anew. After any other error it is tried again.
	Renew(ctx context.Context) error

	// Release removes whatever the claim has, or may have, in the store, and
	// never touches another claim. It returns ErrLost if a granted hold was
	// already gone. Lockkit repeats it after any other error, for as long as
	// that takes, so it must return nil or ErrLost once nothing can be left:
	// when nothing was sent, or the store must have expired it.
	Release(ctx context.Context) error
}

// A Grant describes a hold.
type Grant struct {
	// Sequence is in [1, MaxSequence] and above that of every earlier grant of the name.
	Sequence int64
	// Lease is the time that the store really allows, such as a negotiated session timeout.
	Lease time.Duration
	// Confirmed is a reading of time.Now from before a request was sent whose
	// reply proves that the store keeps the hold until Confirmed plus Lease.
	// It may be old, or zero: lockkit then calls Renew before it trusts the grant.
	Confirmed time.Time
}

// Guarantees are what a back end promises beyond exclusion, a loss signal and
// tokens that rise while the store keeps its data. Package locktest holds it to them.
type Guarantees struct {
	// Queue: processes are served first come, first served, and are woken rather than polling.
	Queue bool
	// LeasePerCall: a silent holder is dropped after the lease of its own call,
	// rather than after a session timeout that all calls share.
	LeasePerCall bool
	// SurvivesReconnect: a hold outlives a broken connection that is soon restored.
	SurvivesReconnect bool
	// TokensSurviveDataLoss: tokens still rise after the store has lost all its data.
	TokensSurviveDataLoss bool
}
