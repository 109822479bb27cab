package redislock_test

import (
	"context"
	"fmt"
	"hash/crc32"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"go.uber.org/goleak"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/locktest"
	"github.com/seckill/seckill/lockkit/redislock"
)

func TestMain(m *testing.M) {
	logging.Disable()
	sandboxtest.Main(m)
	if err := goleak.Find(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// key spells out the stored format, so that a change to it fails these tests.
func key(kind, name string) string {
	return fmt.Sprintf("lockkit:{%d}:%s:%s", crc32.ChecksumIEEE([]byte(name))%256, kind, name)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func closing[C redis.UniversalClient](t *testing.T, client C) C {
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// clientsOf returns clients with go-redis's defaults, as a caller's would have.
func clientsOf(t *testing.T, addresses ...string) []*redis.Client {
	clients := make([]*redis.Client, len(addresses))
	for i, address := range addresses {
		clients[i] = closing(t, redis.NewClient(&redis.Options{Addr: address}))
	}
	return clients
}

// backend describes servers whose data the stores show.
func backend[C redis.UniversalClient](servers []string, stores ...C) locktest.Backend {
	return locktest.Backend{
		Servers: servers,
		Leftovers: func(t *testing.T, name string) (count int) {
			for _, store := range stores {
				keys, err := store.Exists(t.Context(), key("lock", name), key("queue", name), key("waiters", name)).Result()
				must(t, err)
				count += int(keys + store.LLen(t.Context(), key("queue", name)).Val())
			}
			return count
		},
		Evict: func(t *testing.T, name string) {
			if len(stores) > 1 {
				time.Sleep(200 * time.Millisecond) // a grant does not wait for its last nodes
			}
			for _, store := range stores {
				must(t, store.Del(t.Context(), key("lock", name), key("queue", name), key("waiters", name)).Err())
			}
		},
		Wipe: func(t *testing.T) {
			for _, client := range clientsOf(t, servers...) {
				must(t, client.FlushAll(t.Context()).Err())
			}
		},
	}
}

func conformOnOneServer(t *testing.T, server *sandbox.Server) {
	b := backend([]string{server.Addr}, clientsOf(t, server.Addr)...)
	b.Open = func(t *testing.T, addresses []string, _ time.Duration) driver.Driver {
		return redislock.New(clientsOf(t, addresses...)[0])
	}
	locktest.Run(t, b)
}

func TestConformanceOnRedis(t *testing.T) {
	t.Parallel()
	conformOnOneServer(t, sandboxtest.Private(t, sandbox.StartRedis))
}

func TestConformanceOnMiniredis(t *testing.T) {
	t.Parallel()
	conformOnOneServer(t, sandboxtest.Topology(t, sandbox.StartMiniredis))
}

// detour dials the address that the suite gave for each server, whichever address the client was told.
func detour(servers, addresses []string) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if i := slices.Index(servers, address); i >= 0 {
			address = addresses[i]
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
}

func TestConformanceOnThreeShards(t *testing.T) {
	t.Parallel()
	servers := sandboxtest.Topology(t, sandbox.StartRedisCluster).Addrs()
	b := backend(servers, closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: servers})))
	b.Open = func(t *testing.T, addresses []string, _ time.Duration) driver.Driver {
		return redislock.New(closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: servers, Dialer: detour(servers, addresses)})))
	}
	locktest.Run(t, b)
}

func TestConformanceUnderSentinel(t *testing.T) {
	t.Parallel()
	group := sandboxtest.Topology(t, sandbox.StartSentinel)
	options := redis.FailoverOptions{MasterName: sandbox.SentinelMaster, SentinelAddrs: group.Sentinels.Addrs()}
	sentinel := redis.NewSentinelClient(&redis.Options{Addr: options.SentinelAddrs[0]})
	defer func() { _ = sentinel.Close() }()
	primary, err := sentinel.GetMasterAddrByName(t.Context(), options.MasterName).Result()
	must(t, err)
	// A failover is another test's subject, so a stall of this machine must not start one.
	for _, client := range clientsOf(t, options.SentinelAddrs...) {
		must(t, client.Do(t.Context(), "sentinel", "set", options.MasterName, "down-after-milliseconds", 60000).Err())
	}

	servers := []string{strings.Join(primary, ":")}
	b := backend(servers, clientsOf(t, servers...)...)
	b.Open = func(t *testing.T, addresses []string, _ time.Duration) driver.Driver {
		options := options
		options.Dialer = detour(servers, addresses)
		return redislock.New(closing(t, redis.NewFailoverClient(&options)))
	}
	locktest.Run(t, b)
}

func TestConformanceOfRedlock(t *testing.T) {
	t.Parallel()
	servers := startRedlock(t, 3).Addrs()
	b := backend(servers, clientsOf(t, servers...)...)
	b.Open = func(t *testing.T, addresses []string, _ time.Duration) driver.Driver {
		return redislock.NewRedlock(clientsOf(t, addresses...))
	}
	locktest.Run(t, b)
}

func startRedlock(t *testing.T, nodes int) *sandbox.Group {
	return sandboxtest.Topology(t, func(ctx context.Context) (*sandbox.Group, error) { return sandbox.StartRedlock(ctx, nodes) })
}
