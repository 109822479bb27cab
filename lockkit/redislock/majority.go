package redislock

import (
	"context"
	"errors"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

// A majorityClaim is a claim on a Redlock.
type majorityClaim struct {
	redlock *Redlock
	request driver.Request
	keys    keys

	// Each attempt has its own owner, so that a late release of one cannot undo the next.
	// It is empty while the nodes have nothing of this claim.
	owner  string
	lapses time.Time
}

func (c *majorityClaim) Acquire(ctx context.Context) (driver.Grant, error) {
	return driver.Poll(ctx, c.request, c.try)
}

func (c *majorityClaim) try(ctx context.Context) (driver.Grant, error) {
	ctx = context.WithoutCancel(ctx) // no release may overtake these requests
	c.owner = c.redlock.owners.next()
	sent := time.Now()
	t := c.vote(ctx, opTry, milliseconds(c.request.Lease))
	sequence := t.highest
	if t.carried() {
		// The next holder's majority shares a node with this one, and so gets a higher sequence.
		t = c.vote(ctx, opConfirm, sequence)
	}
	switch {
	case t.carried():
		return driver.Grant{Sequence: sequence, Lease: c.request.Lease, Confirmed: sent}, nil
	case !t.quorate():
		return driver.Grant{}, t.failure()
	}
	// A minority must be given up, or rivals that split the nodes would block each other.
	if err := c.Release(ctx); err != nil && !errors.Is(err, driver.ErrLost) {
		return driver.Grant{}, err
	}
	return driver.Grant{}, driver.ErrBusy
}

func (c *majorityClaim) vote(ctx context.Context, op operation, number int64) tally {
	t := c.redlock.vote(ctx, command{op, &c.keys, c.owner, number})
	if op != opRelease {
		c.lapses = time.Now().Add(c.request.Lease)
	}
	return t
}

func (c *majorityClaim) Renew(ctx context.Context) error {
	switch t := c.vote(ctx, opRenew, milliseconds(c.request.Lease)); {
	case t.carried():
		return nil
	case t.defeated():
		return driver.ErrLost
	default:
		return t.failure()
	}
}

func (c *majorityClaim) Release(ctx context.Context) error {
	if c.owner == "" {
		return nil
	}
	t := c.vote(ctx, opRelease, 0)
	if !t.quorate() && time.Now().Before(c.lapses) {
		return t.failure()
	}
	c.owner = ""
	if t.defeated() || !t.quorate() {
		return driver.ErrLost
	}
	return nil
}
