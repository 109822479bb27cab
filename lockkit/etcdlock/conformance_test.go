package etcdlock_test

import (
	"net/url"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/etcdlock"
	"github.com/seckill/seckill/lockkit/locktest"
)

func TestMain(m *testing.M) { sandboxtest.MainWithoutLeaks(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect returns a plain client, as an application would have.
func connect(t *testing.T, addr string) *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{addr}})
	check(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func sharedAddr(t *testing.T) string { return strings.TrimPrefix(sandboxtest.Etcd(t), "etcd://") }

// queueOf spells out the stored layout, so that a change to it fails the tests.
func queueOf(name string) string { return "/lockkit/locks/" + url.PathEscape(name) + "/" }

func countKeys(t *testing.T, client *clientv3.Client, prefix string) int {
	reply, err := client.Get(t.Context(), prefix, clientv3.WithPrefix(), clientv3.WithCountOnly())
	check(t, err)
	return int(reply.Count)
}

func TestConformance(t *testing.T) {
	t.Parallel()
	addr := sharedAddr(t)
	client := connect(t, addr)
	locktest.Run(t, locktest.Backend{
		Servers: []string{addr},
		Open: func(_ *testing.T, addresses []string, _ time.Duration) driver.Driver {
			return etcdlock.Dial(clientv3.Config{Endpoints: addresses}, etcdlock.Options{})
		},
		Leftovers: func(t *testing.T, name string) int { return countKeys(t, client, queueOf(name)) },
		Evict: func(t *testing.T, name string) {
			_, err := client.Delete(t.Context(), queueOf(name), clientv3.WithPrefix())
			check(t, err)
		},
	})
}
