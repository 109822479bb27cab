package lockkit

import (
	"fmt"
	"log/slog"
	"time"
)

// The defaults and limits of the options.
const (
	DefaultLease = 30 * time.Second
	MinLease     = 10 * time.Millisecond
	MaxLease     = 7 * 24 * time.Hour

	DefaultTurnLimit = 256
	// MaxTurnLimit is also the number of tokens in one grant of the store. That
	// makes it part of the stored format: tokens would fall if it were lowered.
	MaxTurnLimit = 1024
)

// An Option given to New applies to every call, and one given to a call overrides it there.
type Option func(*settings)

type settings struct {
	terms
	reentrant bool
	observer  Observer
	logger    *slog.Logger
}

// terms are the settings on which callers must agree to share a turn.
type terms struct {
	lease     time.Duration
	fixed     bool
	turnLimit int
}

// WithLease sets how long a crashed holder keeps the lock. A live holder renews every third of it.
func WithLease(lease time.Duration) Option {
	return func(s *settings) { s.lease, s.fixed = lease, false }
}

// WithFixedLease sets a lease that is not renewed. Unless it is unlocked first, it
// ends with ErrLost, up to a fifth early so that the holder hears before a rival does.
func WithFixedLease(lease time.Duration) Option {
	return func(s *settings) { s.lease, s.fixed = lease, true }
}

// WithTurnLimit sets how many waiting goroutines a process may serve each time
// that the store grants it a name. With 1, every call takes its own place in the
// store's queue, which gives strict first-come-first-served order across processes.
func WithTurnLimit(limit int) Option {
	return func(s *settings) { s.turnLimit = limit }
}

// Reentrant lets a call whose context carries a live lease of the same name and
// Locker enter again, with the same token. The outermost Unlock releases the lock.
// Goroutines that share such a context are one holder, and do not exclude each other.
func Reentrant() Option {
	return func(s *settings) { s.reentrant = true }
}

// WithObserver reports waits, holds and renewals to observer. Nil reports nothing.
func WithObserver(observer Observer) Option {
	return func(s *settings) {
		if s.observer = observer; observer == nil {
			s.observer = unobserved{}
		}
	}
}

// WithLogger logs losses, and failures that no call can return, to logger. Nil, the default, logs nothing.
func WithLogger(logger *slog.Logger) Option {
	return func(s *settings) {
		if s.logger = logger; logger == nil {
			s.logger = slog.New(slog.DiscardHandler)
		}
	}
}

// LeaseOf checks options and returns the lease that they select, for a back end
// that must choose a session timeout before its Locker exists.
func LeaseOf(options ...Option) (time.Duration, error) {
	s := defaults().with(options)
	return s.lease, s.check()
}

func defaults() *settings {
	return new(settings).with([]Option{WithLease(DefaultLease), WithTurnLimit(DefaultTurnLimit), WithObserver(nil), WithLogger(nil)})
}

// with never changes s, which all calls share.
func (s *settings) with(options []Option) *settings {
	if len(options) == 0 {
		return s
	}
	changed := *s
	for _, option := range options {
		option(&changed)
	}
	return &changed
}

func (t terms) check() error {
	if t.lease < MinLease || t.lease > MaxLease {
		return fmt.Errorf("%w: a lease is from %v to %v, not %v", ErrInvalid, MinLease, MaxLease, t.lease)
	}
	if t.turnLimit < 1 || t.turnLimit > MaxTurnLimit {
		return fmt.Errorf("%w: a turn limit is from 1 to %d, not %d", ErrInvalid, MaxTurnLimit, t.turnLimit)
	}
	return nil
}
