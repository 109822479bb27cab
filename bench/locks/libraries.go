package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/go-zookeeper/zk"
	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidislock"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.uber.org/zap"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/lockurl"
)

const lease = lockkit.DefaultLease

type lockFunc func(context.Context) (unlock func() error, err error)

// A client stands for one process. Each goroutine makes its own mutex, before the clock starts.
type client struct {
	mutex func(name string) (lockFunc, error)
	close func()
}

type library struct {
	name string
	dial func(context.Context, *sandbox.Server) (client, error)
}

type store struct {
	name   string
	start  func(context.Context, sandbox.Options) (*sandbox.Server, error)
	rivals func(load) []library
}

func stores() []store {
	return []store{
		{"redis", sandbox.StartRedis, redisRivals},
		{"zookeeper", sandbox.StartZooKeeper, func(load) []library { return []library{{"zk.Lock", dialZooKeeper}} }},
		{"etcd", sandbox.StartEtcd, func(load) []library { return []library{{"concurrency.Mutex", dialEtcd}} }},
	}
}

// redisRivals has the libraries that poll twice where it matters: short pauses give
// them their best waits, and long ones their best rate, as one goroutine keeps the lock.
func redisRivals(l load) []library {
	rivals := []library{{"rueidislock", dialRueidis(l.contended())}}
	if !l.contended() {
		return append(rivals, library{"redsync", dialRedsync(time.Millisecond)}, library{"bsm/redislock", dialBSM(time.Millisecond)})
	}
	for _, pause := range []time.Duration{2 * time.Millisecond, 50 * time.Millisecond} {
		rivals = append(rivals,
			library{fmt.Sprint("redsync, retry ", pause), dialRedsync(pause)},
			library{fmt.Sprint("bsm/redislock, retry ", pause), dialBSM(pause)})
	}
	return rivals
}

func dialLockkit(ctx context.Context, server *sandbox.Server) (client, error) {
	locker, err := lockurl.Open(ctx, server.URL)
	return client{close: func() { _ = locker.Close() }, mutex: func(name string) (lockFunc, error) {
		return func(ctx context.Context) (func() error, error) {
			held, err := locker.Lock(ctx, name)
			return func() error { return held.Unlock(ctx) }, err
		}, nil
	}}, err
}

// goRedis has a connection for each goroutine, and the protocol that lockkit's URLs choose for its speed.
func goRedis(server *sandbox.Server) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: server.Addr, Protocol: 2, PoolSize: 64})
}

// A jitter is a random pause with this mean.
type jitter time.Duration

func (j jitter) NextBackoff() time.Duration { return time.Duration(j/2 + rand.N(j)) }

func dialRedsync(pause time.Duration) func(context.Context, *sandbox.Server) (client, error) {
	return func(_ context.Context, server *sandbox.Server) (client, error) {
		connection := goRedis(server)
		locks := redsync.New(goredis.NewPool(connection))
		return client{close: func() { _ = connection.Close() }, mutex: func(name string) (lockFunc, error) {
			mutex := locks.NewMutex(name, redsync.WithExpiry(lease), redsync.WithTries(math.MaxInt),
				redsync.WithRetryDelayFunc(func(int) time.Duration { return jitter(pause).NextBackoff() }))
			return func(ctx context.Context) (func() error, error) {
				return func() error { _, err := mutex.UnlockContext(ctx); return err }, mutex.LockContext(ctx)
			}, nil
		}}, nil
	}
}

func dialBSM(pause time.Duration) func(context.Context, *sandbox.Server) (client, error) {
	return func(_ context.Context, server *sandbox.Server) (client, error) {
		connection := goRedis(server)
		locks, options := redislock.New(connection), &redislock.Options{RetryStrategy: jitter(pause)}
		return client{close: func() { _ = connection.Close() }, mutex: func(name string) (lockFunc, error) {
			return func(ctx context.Context) (func() error, error) {
				held, err := locks.Obtain(ctx, name, lease, options)
				return func() error { return held.Release(ctx) }, err
			}, nil
		}}, nil
	}
}

// dialRueidis uses the settings that its manual gives for one server of Redis 7.0.5 or later.
func dialRueidis(contended bool) func(context.Context, *sandbox.Server) (client, error) {
	return func(_ context.Context, server *sandbox.Server) (client, error) {
		locks, err := rueidislock.NewLocker(rueidislock.LockerOption{
			ClientOption: rueidis.ClientOption{InitAddress: []string{server.Addr}},
			KeyMajority:  1, NoLoopTracking: true, KeyValidity: lease,
			TryNextAfter: time.Second, // the default of 20 ms abandons requests on a busy machine
		})
		return client{close: func() { locks.Close() }, mutex: func(name string) (lockFunc, error) {
			lock := func(ctx context.Context) (func() error, error) {
				_, release, err := locks.WithContext(ctx, name)
				return func() error { release(); return nil }, err
			}
			if contended {
				return restartingWaits(lock), nil
			}
			return lock, nil
		}}, err
	}
}

// restartingWaits begins a wait afresh every 100 ms. Without it, some of
// rueidislock's waiters are never woken, and a contended run does not end.
func restartingWaits(lock lockFunc) lockFunc {
	return func(ctx context.Context) (func() error, error) {
		for ctx.Err() == nil {
			attempt, cancel := context.WithCancel(ctx) // not a deadline, which would shorten the lease
			restart := time.AfterFunc(100*time.Millisecond, cancel)
			unlock, err := lock(attempt)
			if restart.Stop() {
				return func() error { defer cancel(); return unlock() }, err
			}
			if err == nil {
				_ = unlock() // the cancel has ended the hold already
			}
			cancel()
		}
		return nil, ctx.Err()
	}
}

func dialZooKeeper(_ context.Context, server *sandbox.Server) (client, error) {
	connection, _, err := zk.Connect([]string{server.Addr}, lease, zk.WithLogger(log.New(io.Discard, "", 0)))
	return client{close: func() { connection.Close() }, mutex: func(name string) (lockFunc, error) {
		mutex := zk.NewLock(connection, "/"+name, zk.WorldACL(zk.PermAll))
		return func(context.Context) (func() error, error) { return mutex.Unlock, mutex.Lock() }, nil
	}}, err
}

// dialEtcd gives each goroutine a lasting session, since mutexes that share one do not exclude each other.
func dialEtcd(ctx context.Context, server *sandbox.Server) (client, error) {
	connection, err := clientv3.New(clientv3.Config{Endpoints: []string{server.Addr}, Logger: zap.NewNop()})
	var sessions []*concurrency.Session
	return client{
		close: func() {
			for _, session := range sessions {
				_ = session.Close() // or its expiry would weigh on a later run
			}
			_ = connection.Close()
		},
		mutex: func(name string) (lockFunc, error) {
			session, err := concurrency.NewSession(connection, concurrency.WithContext(ctx), concurrency.WithTTL(int(lease.Seconds())))
			if err != nil {
				return nil, err
			}
			sessions = append(sessions, session)
			mutex := concurrency.NewMutex(session, "/"+name)
			return func(ctx context.Context) (func() error, error) {
				return func() error { return mutex.Unlock(ctx) }, mutex.Lock(ctx)
			}, nil
		},
	}, err
}

// inProcessMutex is the ceiling for one name: no lock that crosses processes can do better.
func inProcessMutex() library {
	var mutex sync.Mutex
	lock := lockFunc(func(context.Context) (func() error, error) {
		mutex.Lock()
		return func() error { mutex.Unlock(); return nil }, nil
	})
	return library{"sync.Mutex, the ceiling", func(context.Context, *sandbox.Server) (client, error) {
		return client{close: func() {}, mutex: func(string) (lockFunc, error) { return lock, nil }}, nil
	}}
}
