package etcdlock_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/etcdlock"
)

const transaction = "/etcdserverpb.KV/Txn"

// intercepted returns a driver whose requests pass through intercept.
func intercepted(t *testing.T, addr string, intercept func(method string, send func(context.Context) error) error) driver.Driver {
	hook := func(_ context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
		return intercept(method, func(ctx context.Context) error { return invoke(ctx, method, request, reply, conn, options...) })
	}
	d := etcdlock.Dial(clientv3.Config{Endpoints: []string{addr}, DialOptions: []grpc.DialOption{grpc.WithChainUnaryInterceptor(hook)}},
		etcdlock.Options{Prefix: "/" + t.Name()})
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func TestNewNamesCostTwoRequestsAndLeaveNothing(t *testing.T) {
	t.Parallel()
	addr := sharedAddr(t)
	var requests atomic.Int64
	locker := lockkit.New(intercepted(t, addr, func(_ string, send func(context.Context) error) error {
		requests.Add(1)
		return send(t.Context())
	}), lockkit.WithLease(time.Hour))
	defer locker.Close()
	const names = 100
	for i := range names {
		check(t, locker.Do(t.Context(), fmt.Sprint(i), func(context.Context) error { return nil }))
	}
	if left := countKeys(t, connect(t, addr), "/"+t.Name()); left > 0 || requests.Load() != 2*names+1 {
		t.Errorf("%d names and one lease took %d requests, and left %d keys", names, requests.Load(), left)
	}
}

func TestACreationThatArrivesAfterItsReleaseIsVoid(t *testing.T) {
	t.Parallel()
	addr := sharedAddr(t)
	var delayed func(context.Context) error
	d := intercepted(t, addr, func(method string, send func(context.Context) error) error {
		if method == transaction && delayed == nil {
			delayed = send
			return context.DeadlineExceeded
		}
		return send(t.Context())
	})
	claim := d.Claim(driver.Request{Name: "late", Lease: time.Hour})
	if _, err := claim.Acquire(t.Context()); err == nil {
		t.Fatal("acquired without a reply")
	}
	check(t, claim.Release(t.Context()))
	check(t, delayed(t.Context()))
	if left := countKeys(t, connect(t, addr), "/"+t.Name()+"/locks/"); left > 0 {
		t.Error("the late request took the lock")
	}
}

func TestRestarts(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Private(t, sandbox.StartEtcd)
	locker := lockkit.New(etcdlock.Dial(clientv3.Config{Endpoints: []string{server.Addr}}, etcdlock.Options{}), lockkit.WithLease(time.Hour))
	defer locker.Close()
	lockAfter := func(restart func(context.Context) error) (*lockkit.Lease, error) {
		check(t, restart(t.Context()))
		for deadline := time.Now().Add(time.Minute); locker.Ping(t.Context()) != nil && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		return locker.TryLock(t.Context(), "name")
	}
	old, err := locker.Lock(t.Context(), "name")
	check(t, err)
	if _, err := lockAfter(server.Restart); !errors.Is(err, lockkit.ErrBusy) {
		t.Fatalf("after a restart with the data: %v", err)
	}
	fresh, err := lockAfter(server.RestartEmpty)
	check(t, err)
	if err := old.Unlock(t.Context()); !errors.Is(err, lockkit.ErrLost) {
		t.Errorf("unlocking the old hold: %v", err)
	}
	check(t, fresh.Unlock(t.Context()))
}

func TestTheCallersClientOutlivesTheDriver(t *testing.T) {
	t.Parallel()
	client := connect(t, sharedAddr(t))
	locker := lockkit.New(etcdlock.New(client, etcdlock.Options{}))
	_, err := locker.Lock(t.Context(), t.Name())
	check(t, errors.Join(err, locker.Close()))
	if left := countKeys(t, client, queueOf(t.Name())); left > 0 {
		t.Error("Close left the lock held")
	}
}
