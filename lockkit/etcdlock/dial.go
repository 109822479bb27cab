package etcdlock

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/seckill/seckill/lockkit/driver"
)

var errClosed = errors.New("the etcd driver is closed")

// Dial returns a driver with a client of its own, which it makes on first use.
// Of config it needs the endpoints, and any credentials and TLS. Unlike etcd's
// defaults, that client logs nothing, fails at once while no endpoint can be
// reached, and reconnects within a second.
func Dial(config clientv3.Config, options Options) driver.Driver {
	config.Logger = zap.NewNop()
	config.MaxUnaryRetries = 3
	config.DialKeepAliveTime, config.DialKeepAliveTimeout = 10*time.Second, requestLimit
	config.DialOptions = append([]grpc.DialOption{
		grpc.WithChainUnaryInterceptor(failFast),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 500 * time.Millisecond},
			MinConnectTimeout: requestLimit,
		}),
	}, config.DialOptions...)
	return newStore(&connection{config: &config, guard: semaphore.NewWeighted(1)}, options)
}

func failFast(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return invoke(ctx, method, request, reply, conn, append(options, grpc.WaitForReady(false))...)
}

// A connection puts off making a client, because with a password that needs the server.
type connection struct {
	client atomic.Pointer[clientv3.Client]
	config *clientv3.Config // nil if the client is the caller's
	guard  *semaphore.Weighted
	closed bool
}

func borrow(client *clientv3.Client) *connection {
	c := &connection{}
	c.client.Store(client)
	return c
}

func (c *connection) open(ctx context.Context) (*clientv3.Client, error) {
	if client := c.client.Load(); client != nil {
		return client, nil
	}
	if err := c.guard.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer c.guard.Release(1)
	if c.closed {
		return nil, errClosed
	}
	if client := c.client.Load(); client != nil {
		return client, nil
	}

	// The client lives as long as its context, so ctx may end that only while it logs in.
	life, abandon := context.WithCancel(context.Background())
	keep := context.AfterFunc(ctx, abandon)
	config := *c.config
	config.Context = life
	client, err := clientv3.New(config)
	if !keep() && err == nil {
		err = errors.Join(ctx.Err(), client.Close())
	}
	if err != nil {
		return nil, err
	}
	c.client.Store(client)
	return client, nil
}

func (c *connection) close() error {
	if c.config == nil {
		return nil
	}
	_ = c.guard.Acquire(context.Background(), 1) // cannot fail
	defer c.guard.Release(1)
	c.closed = true
	if client := c.client.Swap(nil); client != nil {
		return client.Close()
	}
	return nil
}
