package mysqllock

import (
	"context"
	"database/sql"
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

// timeToPin is how long a new row is safe from eviction before a transaction has locked it.
const timeToPin = time.Second

// A pinnedClaim holds a lock in Row mode. Its row soon expires, but cannot be
// evicted while it is locked FOR UPDATE; and the server ends the transaction of a
// holder that dies, or that says nothing for a lease.
//
// The row is committed before it is locked, so that its token survives a crash.
// It is locked by its token, so that a rival's insert fails on the name at once instead of waiting.
type pinnedClaim struct {
	*claim
	conn *sql.Conn // nil unless its transaction is open
}

func (c *pinnedClaim) Acquire(ctx context.Context) (driver.Grant, error) {
	grant, err := c.claim.Acquire(ctx)
	if err != nil {
		return grant, err
	}
	ctx, cancel := c.bound(ctx, c.limit())
	defer cancel()
	if c.conn, err = c.db.Conn(ctx); err != nil {
		return grant, fmt.Errorf("get a connection to hold the lock: %w", err)
	}
	lease := (c.request.Lease + time.Second - 1).Truncate(time.Second)
	_, err = c.conn.ExecContext(ctx, fmt.Sprintf("SET @lockkit_wait_timeout = @@SESSION.wait_timeout, SESSION wait_timeout = %d, autocommit = 0", lease/time.Second))
	if err != nil {
		c.hangUp()
		return grant, lostIfCut(err)
	}
	grant.Lease, grant.Confirmed = lease, time.Now()
	return grant, c.Renew(ctx)
}

// Renew locks the row, again if need be, which also restarts the server's idle timer.
func (c *pinnedClaim) Renew(ctx context.Context) error {
	if c.conn == nil {
		return driver.ErrLost
	}
	// An unlock cancels ctx, and a cancelled statement takes the connection and the lock with it.
	limit := requestLimit
	if deadline, ok := ctx.Deadline(); ok {
		limit = time.Until(deadline)
	}
	ctx, cancel := c.bound(context.WithoutCancel(ctx), limit)
	defer cancel()
	err := c.conn.QueryRowContext(ctx, "SELECT token FROM lockkit_locks WHERE "+c.ownRow()+" FOR UPDATE").Scan(new(int64))
	c.written = time.Now()
	if err != nil {
		c.hangUp()
		return fmt.Errorf("%w: %w", driver.ErrLost, err)
	}
	return nil
}

func (c *pinnedClaim) Release(ctx context.Context) error {
	if c.conn == nil {
		return c.claim.Release(ctx)
	}
	// Turning autocommit back on ends the transaction.
	_, err := c.conn.ExecContext(ctx, "SET autocommit = 1, SESSION wait_timeout = @lockkit_wait_timeout")
	if err != nil {
		c.hangUp()
		if err := c.claim.Release(ctx); err != nil {
			return err
		}
		return fmt.Errorf("%w: %w", driver.ErrLost, err)
	}
	_ = c.conn.Close() // only returns it to the pool
	c.conn = nil
	if err := c.claim.Release(ctx); !errors.Is(err, driver.ErrLost) {
		return err
	}
	return nil // the hold had lasted, and a rival was merely quicker to remove the row
}

// hangUp ends the transaction by discarding its connection, which must not go back to the pool.
func (c *pinnedClaim) hangUp() {
	_ = c.conn.Raw(func(any) error { return sqldriver.ErrBadConn })
	c.conn = nil
}
