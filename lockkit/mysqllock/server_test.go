package mysqllock_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/mysqllock"
)

func dial(t *testing.T, url string, mode mysqllock.Mode) *lockkit.Locker {
	d, err := mysqllock.Dial(configOf(t, url), mode)
	check(t, err)
	locker := lockkit.New(d, lockkit.WithTurnLimit(1))
	t.Cleanup(func() { _ = locker.Close() })
	return locker
}

func nothing(context.Context) error { return nil }

func TestWaitersLeaveTheApplicationItsConnections(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode mysqllock.Mode) {
		url := sandboxtest.MySQL(t)
		held, err := dial(t, url, mode).Lock(t.Context(), "name")
		check(t, err)
		db := connect(t, configOf(t, url))
		db.SetMaxOpenConns(1)
		const settings = "SELECT @@wait_timeout * @@autocommit"
		before := number(t, db, settings)

		locker := lockkit.New(mysqllock.New(db, mode), lockkit.WithTurnLimit(1))
		var waiters sync.WaitGroup
		for range 20 {
			waiters.Go(func() {
				if err := locker.Do(t.Context(), "name", nothing); err != nil {
					t.Error(err)
				}
			})
		}
		for range 20 {
			time.Sleep(10 * time.Millisecond)
			number(t, db, "SELECT 1") // would hang if a waiter kept the only connection
		}
		check(t, held.Unlock(t.Context()))
		waiters.Wait()
		check(t, locker.Close())
		if after := number(t, db, settings); after != before {
			t.Errorf("the connection came back with other settings: %d, not %d", after, before)
		}
	})
}

// Neighbouring names meet in InnoDB's gap locks, and rivals for one name race for its token.
func TestModesExcludeEachOtherOnNeighbouringNames(t *testing.T) {
	t.Parallel()
	url := sandboxtest.MySQL(t)
	lockers := []*lockkit.Locker{dial(t, url, mysqllock.Table), dial(t, url, mysqllock.Row)}
	var names [8]struct{ holders, token atomic.Int64 }
	var workers sync.WaitGroup
	for worker := range 32 {
		workers.Go(func() {
			for round := range 25 {
				i := (worker/2 + round) % len(names)
				lease, err := lockers[worker%2].Lock(t.Context(), fmt.Sprint(i))
				if err == nil {
					if holders, last := names[i].holders.Add(1), names[i].token.Swap(lease.Token()); holders > 1 || last >= lease.Token() {
						t.Errorf("%d holders; token %d came after %d", holders, lease.Token(), last)
					}
					time.Sleep(100 * time.Microsecond)
					names[i].holders.Add(-1)
					err = lease.Unlock(t.Context())
				}
				if err != nil {
					t.Error(err)
					return
				}
			}
		})
	}
	workers.Wait()
}

func TestAbandonedRowsAreSweptAndPinnedOnesAreNot(t *testing.T) {
	t.Parallel()
	url := sandboxtest.MySQL(t)
	db := connect(t, configOf(t, url))
	pinned, err := dial(t, url, mysqllock.Row).Lock(t.Context(), "pinned")
	check(t, err)
	crashed := mysqllock.New(db, mysqllock.Table)
	for i := range 120 {
		_, err := crashed.Claim(driver.Request{Name: fmt.Sprint(i), Lease: time.Millisecond}).Acquire(t.Context())
		check(t, err)
	}
	time.Sleep(1100 * time.Millisecond) // the pinned row expires too

	locker := dial(t, url, mysqllock.Table)
	for range 3 {
		check(t, locker.Do(t.Context(), "another", nothing))
	}
	if left := number(t, db, "SELECT COUNT(*) FROM lockkit_locks"); left != 1 {
		t.Errorf("%d rows are left", left)
	}
	check(t, pinned.Unlock(t.Context()))
}

func TestTokensRiseThroughACrashAndAReadOnlyServerFailsThePing(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Private(t, sandbox.StartMySQL)
	schema, err := sandbox.NewScratchSchema(t.Context(), server.URL)
	check(t, err)
	var last int64
	for _, mode := range []mysqllock.Mode{mysqllock.Table, mysqllock.Row, mysqllock.Table} {
		if last > 0 {
			check(t, server.Restart(t.Context()))
		}
		lease, err := dial(t, schema.URL, mode).Lock(t.Context(), "name")
		check(t, err)
		if lease.Token() <= last {
			t.Errorf("token %d came after %d", lease.Token(), last)
		}
		if last = lease.Token(); mode == mysqllock.Table { // the row holder is caught by the crash
			check(t, lease.Unlock(t.Context()))
		}
	}

	db := connect(t, configOf(t, schema.URL))
	for _, statement := range []string{"CREATE USER app@'127.0.0.1'", "GRANT SELECT, INSERT, UPDATE, DELETE ON " + schema.Name + ".* TO app@'127.0.0.1'"} {
		_, err := db.Exec(statement)
		check(t, err)
	}
	app := "mysql://app@" + server.Addr + "/" + schema.Name
	for _, mode := range []mysqllock.Mode{mysqllock.Table, mysqllock.Row} {
		check(t, dial(t, app, mode).Do(t.Context(), "name", nothing))
	}
	_, err = db.Exec("SET GLOBAL read_only = ON")
	check(t, err)
	if err := dial(t, app, mysqllock.Table).Ping(t.Context()); !errors.Is(err, lockkit.ErrUnavailable) {
		t.Errorf("pinging a read-only server: %v", err)
	}
}
