package lockkit

import (
	"context"
	"errors"
	"fmt"

	"github.com/seckill/seckill/lockkit/driver"
)

// The errors of this package, to be matched with errors.Is.
var (
	// ErrBusy is TryLock's answer when the lock is held.
	ErrBusy = driver.ErrBusy
	// ErrLost means that the lock ended before it was unlocked, so that someone else may have held it since.
	ErrLost = driver.ErrLost
	// ErrUnavailable means that the store could not be reached, or refused to work.
	ErrUnavailable = errors.New("lockkit: the lock store is unavailable")
	// ErrAlreadyHeld means that a call would have waited for a lease that its own context carries. See Reentrant.
	ErrAlreadyHeld = errors.New("lockkit: this context already holds the lock")
	// ErrInvalid means that a name or an option is outside its limits.
	ErrInvalid = errors.New("lockkit: invalid argument")
	// ErrClosed means that the Locker was closed.
	ErrClosed = errors.New("lockkit: the locker is closed")
)

var errLostToClose = fmt.Errorf("%w: %w", ErrLost, ErrClosed)

// unavailable wraps a driver's error. A time-out of the driver's own is kept as
// text only, so that it cannot be mistaken for the end of the caller's context.
func unavailable(err error) error {
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return fmt.Errorf("%w: no answer in time (%s)", ErrUnavailable, err.Error())
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// MaxNameLength is the length of the longest name, in bytes.
const MaxNameLength = 1024

func checkName(name string) error {
	if name == "" || len(name) > MaxNameLength {
		return fmt.Errorf("%w: a name has 1 to %d bytes, not %d", ErrInvalid, MaxNameLength, len(name))
	}
	return nil
}
