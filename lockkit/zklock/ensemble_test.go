package zklock_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/zklock"
)

func TestEnsemble(t *testing.T) {
	t.Parallel()
	ensemble := sandboxtest.Topology(t, sandbox.StartEnsemble)
	leader, err := ensemble.Leader(t.Context())
	check(t, err)
	follower := ensemble.Nodes[slices.IndexFunc(ensemble.Nodes, func(node *sandbox.Server) bool { return node != leader })]

	t.Run("only half of the timeout is trusted", func(t *testing.T) {
		d := zklock.New(connect(t, follower.Addr, time.Minute), zklock.Options{})
		eventually(t, "there is a session", func() bool { return d.Ping(t.Context()) == nil })
		claim := d.Claim(driver.Request{Name: name})
		grant, err := claim.Acquire(t.Context())
		check(t, errors.Join(err, claim.Release(t.Context()), d.Close()))
		if grant.Lease != 30*time.Second {
			t.Errorf("the lease is %v", grant.Lease)
		}
	})

	t.Run("a holder in the minority hears before a rival is granted", func(t *testing.T) {
		a, b := dial(t, 4*time.Second, follower.Addr), dial(t, time.Minute, leader.Addr)
		held := lock(t, a)
		ensemble.Isolate(follower)
		next := lock(t, b)
		if cause := context.Cause(held.Context()); !errors.Is(cause, lockkit.ErrLost) || next.Token() <= held.Token() {
			t.Errorf("token %d was granted while the holder of %d had heard: %v", next.Token(), held.Token(), cause)
		}
		if _, err := a.TryLock(t.Context(), "another"); !errors.Is(err, lockkit.ErrUnavailable) {
			t.Errorf("locking in the minority: %v", err)
		}
		ensemble.Rejoin(follower)
		awaitPing(t, a)
		handOver(t, next, enqueue(t, a))
	})

	t.Run("a hold and a place survive the leader", func(t *testing.T) {
		a, b := dial(t, 2*time.Minute, ensemble.Addrs()...), dial(t, 2*time.Minute, ensemble.Addrs()...)
		held, waiter := lock(t, a), enqueue(t, b)
		conn := connect(t, follower.Addr, time.Minute)
		eventually(t, "B is queued", func() bool { return len(nodesOf(t, conn, zklock.DefaultRoot, name)) == 2 })
		leader, err := ensemble.Leader(t.Context())
		check(t, err)
		leader.Kill()
		awaitPing(t, a)
		held = handOver(t, held, waiter)
		handOver(t, held, enqueue(t, a)) // a token of the new leader's
	})
}
