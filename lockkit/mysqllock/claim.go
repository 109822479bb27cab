package mysqllock

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/seckill/seckill/lockkit/driver"
)

// A claim holds a lock in Table mode.
type claim struct {
	*store
	request driver.Request
	owner   string
	expiry  time.Duration // of the row, after each write

	contended bool      // the name was held when last tried
	token     int64     // of the row, if it is known to have been inserted
	written   time.Time // when the last write that may have left a row ended; zero if there was none
}

func (c *claim) Acquire(ctx context.Context) (driver.Grant, error) {
	grant, err := driver.Poll(ctx, c.request, c.try)
	return grant, lostIfCut(err)
}

// lostIfCut has lockkit release and start again after a connection broke in mid-request.
func lostIfCut(err error) error {
	if errors.Is(err, mysql.ErrInvalidConn) {
		return fmt.Errorf("%w: %w", driver.ErrLost, err)
	}
	return err
}

func (c *claim) try(waiting context.Context) (driver.Grant, error) {
	// Cancelling a statement would close its connection but not stop it.
	ctx, cancel := c.bound(context.WithoutCancel(waiting), c.limit())
	defer cancel()
	select {
	case c.attempts <- struct{}{}:
		defer func() { <-c.attempts }()
	case <-waiting.Done():
		return driver.Grant{}, waiting.Err()
	case <-ctx.Done():
		return driver.Grant{}, ctx.Err()
	}
	if err := c.sweepIfDue(ctx); err != nil {
		return driver.Grant{}, err
	}
	for {
		if c.contended {
			if err := c.vacate(ctx); err != nil {
				return driver.Grant{}, err
			}
		}
		sent := time.Now()
		if err := c.insert(ctx); numberOf(err) != duplicateKey {
			return driver.Grant{Sequence: c.token, Lease: c.expiry, Confirmed: sent}, err
		}
		c.contended = true
	}
}

// insert locks the name's gate for the length of the statement. Without it, an
// insert could draw its id, stall, and succeed after one that drew a higher id.
func (c *claim) insert(ctx context.Context) error {
	gate := uint8(crc32.ChecksumIEEE([]byte(c.request.Name)))
	for {
		did, err := c.exec(ctx, fmt.Sprintf(`
			INSERT INTO lockkit_locks (name, owner, expires_at)
			SELECT x'%x', '%s', %s FROM lockkit_gates WHERE gate = %d FOR UPDATE`, c.request.Name, c.owner, c.expiresAt(), gate))
		if unanswered := errors.Is(err, mysql.ErrInvalidConn) || ctx.Err() != nil; did.rows == 1 || unanswered {
			c.written = time.Now()
		}
		if err != nil || did.rows == 1 {
			c.token = did.insertID
			return err
		}
		if _, err := c.exec(ctx, fmt.Sprintf("INSERT IGNORE INTO lockkit_gates VALUES (%d)", gate)); err != nil {
			return err
		}
	}
}

// vacate returns ErrBusy unless the name has no row, or had an expired one. While it is held, this is one plain read.
func (c *claim) vacate(ctx context.Context) error {
	var token int64
	var live bool
	err := c.scan(ctx, fmt.Sprintf("SELECT token, expires_at > UTC_TIMESTAMP(6) FROM lockkit_locks WHERE name = x'%x'", c.request.Name), &token, &live)
	if err != nil || token == 0 {
		return err
	}
	if !live {
		if evicted, err := c.evict(ctx, strconv.FormatInt(token, 10)); err != nil || evicted > 0 {
			return err
		}
	}
	return driver.ErrBusy
}

func (c *claim) Renew(ctx context.Context) error {
	defer func() { c.written = time.Now() }()
	return c.change(ctx, fmt.Sprintf("UPDATE lockkit_locks SET expires_at = %s WHERE %s AND expires_at > UTC_TIMESTAMP(6)", c.expiresAt(), c.ownRow()))
}

func (c *claim) Release(ctx context.Context) error {
	if c.written.IsZero() {
		return nil
	}
	err := c.remove(ctx)
	if err != nil && time.Since(c.written) > c.request.Lease {
		return fmt.Errorf("%w: it has expired: %w", driver.ErrLost, err)
	}
	return err
}

func (c *claim) remove(ctx context.Context) error {
	if c.token == 0 {
		// The insert was never answered. Deleting by name would wait for a rival's pinned row.
		err := c.scan(ctx, fmt.Sprintf("SELECT token FROM lockkit_locks WHERE name = x'%x' AND owner = '%s'", c.request.Name, c.owner), &c.token)
		if err != nil || c.token == 0 {
			return err
		}
	}
	return c.change(ctx, "DELETE FROM lockkit_locks WHERE "+c.ownRow())
}

// change runs a statement on the claim's row, and fails with ErrLost if there is none.
func (c *claim) change(ctx context.Context, statement string) error {
	ctx, cancel := c.bound(ctx, requestLimit)
	defer cancel()
	did, err := c.exec(ctx, statement)
	if err == nil && did.rows == 0 {
		return driver.ErrLost
	}
	return err
}

// ownRow names the owner too, because tokens start again if the table is lost.
func (c *claim) ownRow() string { return fmt.Sprintf("token = %d AND owner = '%s'", c.token, c.owner) }

func (c *claim) expiresAt() string {
	return fmt.Sprintf("UTC_TIMESTAMP(6) + INTERVAL %d MICROSECOND", c.expiry.Microseconds())
}

// limit bounds one attempt, so that a silent server is noticed within about a lease.
func (c *claim) limit() time.Duration { return min(max(c.request.Lease, 2*time.Second), requestLimit) }
