package redislock

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/internal/batch"
)

const (
	// longestSilence bounds the delay that a lost notice causes.
	longestSilence = 700 * time.Millisecond
	// retryPause is how soon a waiter asks again after a failure.
	retryPause = 100 * time.Millisecond
)

type claim struct {
	request driver.Request
	lane    *lane
	inbox   *inbox
	keys    keys
	owner   string

	// lapses is when the server will have dropped the claim by itself. It is zero if the server has nothing.
	lapses time.Time
}

func (c *claim) Acquire(ctx context.Context) (driver.Grant, error) {
	if !c.request.Wait {
		r, sent := c.ask(opTry)
		if r.err == nil && r.value == 0 {
			c.lapses = time.Time{}
			return driver.Grant{}, driver.ErrBusy
		}
		return c.grant(r.value, sent), r.err
	}
	notices := c.inbox.register(c.owner)
	defer c.inbox.unregister(c.owner)
	r, sent := c.ask(opWait)
	if r.err != nil || r.value > 0 {
		return c.grant(r.value, sent), r.err
	}
	c.inbox.open()
	return c.wait(ctx, notices, r, sent)
}

// wait keeps the claim's place, which the last reply confirmed, until the lock is handed to it.
func (c *claim) wait(ctx context.Context, notices <-chan notice, place reply, confirmed time.Time) (driver.Grant, error) {
	timer := time.NewTimer(c.pauseAfter(place))
	defer timer.Stop()
	for {
		select {
		case n := <-notices:
			// The deadline ties a notice to the request that was confirmed, so a stale one grants
			// nothing. Where replicas must acknowledge a grant, a notice is only a reason to ask.
			if n.deadline == -place.value && n.sequence > 0 && !place.replicated {
				return c.grant(n.sequence, confirmed), nil
			}
		case <-timer.C:
		case <-ctx.Done():
			return driver.Grant{}, ctx.Err()
		}
		switch r, sent := c.ask(opWait); {
		case r.err == nil && r.value > 0:
			return c.grant(r.value, sent), nil
		case r.err == nil:
			place, confirmed = r, sent
			timer.Reset(c.pauseAfter(place))
		case time.Since(confirmed) > c.request.Lease:
			return driver.Grant{}, r.err
		default:
			timer.Reset(retryPause)
		}
	}
}

// pauseAfter returns when to ask again: in time to keep the place, and as soon as the holder could have expired.
func (c *claim) pauseAfter(place reply) time.Duration {
	pause := min(c.request.Lease/3, longestSilence)
	if place.extra >= 0 {
		pause = min(pause, time.Duration(place.extra+1)*time.Millisecond)
	}
	return pause
}

// ask waits for its reply regardless of any context, so that no release overtakes
// it. It asks a second time if a connection broke, which is how a restart shows.
func (c *claim) ask(op operation) (r reply, sent time.Time) {
	for range 2 {
		sent = time.Now()
		if r = c.do(context.Background(), op); !connectionBroke(r.err) {
			break
		}
	}
	return r, sent
}

func (c *claim) do(ctx context.Context, op operation) reply {
	r := c.lane.do(ctx, command{op, &c.keys, c.owner, milliseconds(c.request.Lease)})
	if op != opRelease && !neverSent(r.err) {
		c.lapses = time.Now().Add(c.request.Lease)
	}
	return r
}

func (c *claim) grant(sequence int64, confirmed time.Time) driver.Grant {
	return driver.Grant{Sequence: sequence, Lease: c.request.Lease, Confirmed: confirmed}
}

func (c *claim) Renew(ctx context.Context) error { return c.do(ctx, opRenew).held() }

func (c *claim) Release(ctx context.Context) error {
	if c.lapses.IsZero() {
		return nil
	}
	r := c.do(ctx, opRelease)
	if r.err != nil && time.Now().After(c.lapses) {
		return driver.ErrLost
	}
	return r.held()
}

// held reads the reply to an operation that checks the owner.
func (r reply) held() error {
	if r.err == nil && r.value == 0 {
		return driver.ErrLost
	}
	return r.err
}

// neverSent reports a failure that cannot have left anything on the server.
func neverSent(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op == "dial" || errors.Is(err, redis.ErrClosed) || errors.Is(err, batch.ErrClosed)
}

func connectionBroke(err error) bool {
	failure, ok := errors.AsType[*net.OpError](err)
	return ok && failure.Op != "dial" && !failure.Timeout() || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}
