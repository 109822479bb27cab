package redislock_test

import (
	"context"
	"errors"
	"flag"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/redislock"
)

func open(t *testing.T, store driver.Driver, options ...lockkit.Option) *lockkit.Locker {
	locker := lockkit.New(store, options...)
	t.Cleanup(func() { must(t, locker.Close()) })
	return locker
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// lock rides out a store that is unavailable for a while.
func lock(t *testing.T, locker *lockkit.Locker, name string, options ...lockkit.Option) (lease *lockkit.Lease) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var err error
	eventually(t, "the store is available", func() bool {
		lease, err = locker.Lock(ctx, name, options...)
		return !errors.Is(err, lockkit.ErrUnavailable)
	})
	must(t, err)
	return lease
}

func refused(t *testing.T, locker *lockkit.Locker, name string, want error, text string) {
	t.Helper()
	if _, err := locker.TryLock(t.Context(), name); !errors.Is(err, want) || !strings.Contains(err.Error(), text) {
		t.Fatalf("TryLock: got %v, want %v with %q", err, want, text)
	}
}

func rising(t *testing.T, earlier, later *lockkit.Lease) {
	t.Helper()
	if later.Token() <= earlier.Token() {
		t.Fatalf("token %d came after %d", later.Token(), earlier.Token())
	}
}

func awaitLoss(t *testing.T, lease *lockkit.Lease) {
	t.Helper()
	eventually(t, "the holder hears of its loss", func() bool { return errors.Is(context.Cause(lease.Context()), lockkit.ErrLost) })
}

func privateRedis(t *testing.T, settings ...string) (*sandbox.Server, *redis.Client) {
	server := sandboxtest.Private(t, sandbox.StartRedis, settings...)
	return server, clientsOf(t, server.Addr)[0]
}

func TestFlushedScriptsAreSentAgain(t *testing.T) {
	t.Parallel()
	_, client := privateRedis(t)
	store := redislock.New(client)
	defer store.Close()
	claim := store.Claim(driver.Request{Name: "a", Lease: time.Minute, Wait: true})
	acquire := func(ctx context.Context) error { _, err := claim.Acquire(ctx); return err }
	for _, step := range []func(context.Context) error{acquire, claim.Renew, claim.Release} {
		must(t, client.ScriptFlush(t.Context()).Err())
		must(t, step(t.Context()))
	}
}

func TestTokensRiseThroughARestartAndAClockThatStepsBack(t *testing.T) {
	t.Parallel()
	server, client := privateRedis(t)
	locker := open(t, redislock.New(client), lockkit.WithLease(2*time.Second))
	before := lock(t, locker, "a")
	must(t, server.RestartEmpty(t.Context()))
	awaitLoss(t, before)
	rising(t, before, lock(t, locker, "a"))

	anHourAhead := time.Now().Add(time.Hour).UnixMicro()
	must(t, client.HSet(t.Context(), "lockkit:state", "sequence", anHourAhead).Err())
	for i := range int64(3) {
		lease := lock(t, locker, "b")
		if want := (anHourAhead + 1 + i) * lockkit.MaxTurnLimit; lease.Token() != want {
			t.Fatalf("got token %d, want %d", lease.Token(), want)
		}
		must(t, lease.Unlock(t.Context()))
	}
}

func TestACycleIsTwoRoundTripsAndTheClientStaysOpen(t *testing.T) {
	t.Parallel()
	proxy, _ := sandboxtest.Proxy(t, sandboxtest.Redis(t))
	client := clientsOf(t, proxy.Addr())[0]
	locker := open(t, redislock.New(client, redislock.WithReplicas(0)))
	must(t, locker.Ping(t.Context()))
	before := proxy.Requests()
	for range 50 {
		must(t, lock(t, locker, t.Name()).Unlock(t.Context()))
	}
	if requests := proxy.Requests() - before; requests != 100 {
		t.Errorf("50 cycles took %d requests", requests)
	}
	must(t, locker.Close())
	must(t, client.Ping(t.Context()).Err())
}

func TestUnlockHandsTheLockToTheWaiterAndTellsIt(t *testing.T) {
	t.Parallel()
	_, client := privateRedis(t)
	held := lock(t, open(t, redislock.New(client)), "a")
	waiter := open(t, redislock.New(client))
	var waiting errgroup.Group
	waiting.Go(func() error { _, err := waiter.Lock(t.Context(), "a"); return err })
	eventually(t, "the waiter has subscribed", func() bool { return len(client.PubSubChannels(t.Context(), "lockkit:*").Val()) == 1 })
	listener := client.PSubscribe(t.Context(), "lockkit:*")
	defer listener.Close()
	_, err := listener.Receive(t.Context())
	must(t, err)

	must(t, held.Unlock(t.Context()))
	notice, err := listener.ReceiveMessage(t.Context())
	must(t, err)
	if owner := client.Get(t.Context(), key("lock", "a")).Val(); owner == "" || !strings.HasPrefix(notice.Payload, owner+" ") {
		t.Fatalf("the owner is %q, and the notice %q", owner, notice.Payload)
	}
	must(t, waiting.Wait())
}

func TestTheDocumentedPermissionsSuffice(t *testing.T) {
	t.Parallel()
	const commands = "+eval +evalsha +get +set +del +pexpire +pttl +time +hget +hset +hdel +lpop +rpush +lrem +publish +subscribe +ping +wait"
	server, admin := privateRedis(t,
		"user full on >pw ~lockkit:* &lockkit:* +info "+commands,
		"user deaf on >pw ~lockkit:* resetchannels "+commands)
	as := func(user string, options ...redislock.Option) *lockkit.Locker {
		return open(t, redislock.New(closing(t, redis.NewClient(&redis.Options{Addr: server.Addr, Username: user, Password: "pw"})), options...))
	}
	refused(t, as("deaf"), "a", lockkit.ErrUnavailable, "allow INFO")

	// Without channels a waiter finds out when it next asks.
	for _, locker := range []*lockkit.Locker{as("full"), as("deaf", redislock.WithReplicas(0))} {
		held := lock(t, locker, "a", lockkit.WithTurnLimit(1))
		var waiting errgroup.Group
		waiting.Go(func() error { return locker.Do(t.Context(), "a", func(context.Context) error { return nil }) })
		eventually(t, "the waiter is queued", func() bool { return admin.Exists(t.Context(), key("queue", "a")).Val() == 1 })
		must(t, held.Unlock(t.Context()))
		must(t, waiting.Wait())
	}
}

func TestAFullServerThatDoesNotEvictKeepsLocking(t *testing.T) {
	t.Parallel()
	_, client := privateRedis(t)
	locker := open(t, redislock.New(client), lockkit.WithLease(2*time.Second))
	held := lock(t, locker, "a")
	must(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err())
	must(t, locker.Ping(t.Context()))
	must(t, lock(t, locker, "b").Unlock(t.Context()))
	time.Sleep(3 * time.Second)
	must(t, held.Unlock(t.Context()))
}

// A million take minutes under the race detector, so CI runs that many without it.
var manyNames = flag.Int64("names", 100_000, "how many TestManyNamesLeaveNeitherProcessNorServerLarger locks")

// It is not parallel, since it measures the heap.
func TestManyNamesLeaveNeitherProcessNorServerLarger(t *testing.T) {
	_, client := privateRedis(t)
	locker := open(t, redislock.New(client))
	var next atomic.Int64
	sizesAfter := func(names int64) (heap, server int64) {
		var workers errgroup.Group
		for range 256 {
			workers.Go(func() (err error) {
				for name := next.Add(1); name <= names && err == nil; name = next.Add(1) {
					var lease *lockkit.Lease
					if lease, err = locker.Lock(context.Background(), strconv.FormatInt(name, 10)); err == nil {
						err = lease.Unlock(context.Background())
					}
				}
				return err
			})
		}
		must(t, workers.Wait())
		runtime.GC()
		var memory runtime.MemStats
		runtime.ReadMemStats(&memory)
		server, err := strconv.ParseInt(client.InfoMap(t.Context(), "memory").Item("Memory", "used_memory"), 10, 64)
		must(t, err)
		return int64(memory.HeapAlloc), server
	}
	heapBefore, serverBefore := sizesAfter(10_000)
	heap, server := sizesAfter(10_000 + *manyNames)
	if keys := client.Keys(t.Context(), "*").Val(); !slices.Equal(keys, []string{"lockkit:state"}) || client.HLen(t.Context(), keys[0]).Val() != 1 {
		t.Errorf("%d keys are left, or the state has grown", len(keys))
	}
	if heap-heapBefore > 2<<20 || server-serverBefore > 2<<20 {
		t.Errorf("the heap grew by %d bytes, and the server by %d", heap-heapBefore, server-serverBefore)
	}
}
