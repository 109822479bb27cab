// Package sandboxtest hands real servers to tests, and skips those whose server is not installed.
//
// The servers behind MySQL, Database, Redis, ZooKeeper and Etcd start on first
// use and are shared by the tests of a package, which must therefore declare
//
//	func TestMain(m *testing.M) { sandboxtest.Main(m) }
//
// A test that breaks a server starts its own with Private or Topology.
package sandboxtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/storeurl"
)

// A Starter is one of sandbox.StartMySQL, StartRedis, StartZooKeeper and StartEtcd.
type Starter func(context.Context, sandbox.Options) (*sandbox.Server, error)

// shared is global because TestMain has no other way to reach the tests.
var shared struct {
	inMain                        bool
	mysql, redis, zooKeeper, etcd sharedServer
}

type sharedServer struct {
	once   sync.Once
	server *sandbox.Server
	err    error
}

// Main runs the tests and then removes the shared servers. The exit status is the tests'.
func Main(m *testing.M) {
	shared.inMain = true
	m.Run()
	for _, s := range []*sharedServer{&shared.mysql, &shared.redis, &shared.zooKeeper, &shared.etcd} {
		if s.server == nil {
			continue
		}
		if err := s.server.Close(); err != nil {
			fmt.Fprintln(os.Stderr, "sandboxtest:", err)
		}
	}
}

// MainWithoutLeaks is Main, and fails the package if a goroutine outlives its tests.
func MainWithoutLeaks(m *testing.M) {
	Main(m)
	if err := goleak.Find(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func (s *sharedServer) get(t testing.TB, start Starter) (*sandbox.Server, error) {
	t.Helper()
	if !shared.inMain {
		t.Fatal("shared servers need: func TestMain(m *testing.M) { sandboxtest.Main(m) }")
	}
	s.once.Do(func() { s.server, s.err = start(context.Background(), sandbox.Options{}) })
	return s.server, s.err
}

func (s *sharedServer) url(t testing.TB, start Starter) string {
	t.Helper()
	server, err := s.get(t, start)
	require(t, err)
	return server.URL
}

// MySQL returns the URL of a fresh database on the shared MySQL or MariaDB.
func MySQL(t testing.TB) string {
	t.Helper()
	schema, err := sandbox.NewScratchSchema(t.Context(), shared.mysql.url(t, sandbox.StartMySQL))
	require(t, err)
	t.Cleanup(func() {
		if err := schema.Drop(t.Context()); err != nil {
			t.Error(err)
		}
	})
	return schema.URL
}

// Database is MySQL where one is installed, and otherwise SQLite.
func Database(t testing.TB) string {
	t.Helper()
	if _, err := shared.mysql.get(t, sandbox.StartMySQL); errors.Is(err, sandbox.ErrNotInstalled) {
		return SQLite(t)
	}
	return MySQL(t)
}

// SQLite returns the URL of a fresh SQLite database.
func SQLite(t testing.TB) string { return "sqlite:" + filepath.Join(t.TempDir(), "test.db") }

// Redis returns the URL of the shared Redis. Its keys are shared too.
func Redis(t testing.TB) string {
	t.Helper()
	return shared.redis.url(t, sandbox.StartRedis)
}

// ZooKeeper returns the URL of a fresh root on the shared ZooKeeper.
func ZooKeeper(t testing.TB) string {
	t.Helper()
	return shared.zooKeeper.url(t, sandbox.StartZooKeeper) + "/" + rand.Text()
}

// Etcd returns the URL of the shared etcd. Its keys are shared too.
func Etcd(t testing.TB) string {
	t.Helper()
	return shared.etcd.url(t, sandbox.StartEtcd)
}

// Private starts a server for this test alone.
func Private(t testing.TB, start Starter, settings ...string) *sandbox.Server {
	t.Helper()
	return Topology(t, func(ctx context.Context) (*sandbox.Server, error) {
		return start(ctx, sandbox.Options{Settings: settings})
	})
}

// Topology starts something like sandbox.StartSentinel or sandbox.StartMiniredis for this test alone.
func Topology[T io.Closer](t testing.TB, start func(context.Context) (T, error)) T {
	t.Helper()
	started, err := start(t.Context())
	require(t, err)
	t.Cleanup(func() {
		if err := started.Close(); err != nil {
			t.Error(err)
		}
	})
	return started
}

// Proxy puts a fault proxy in front of the one host of a URL, and returns the URL that leads through it.
func Proxy(t testing.TB, url string) (*faultproxy.Proxy, string) {
	t.Helper()
	u, err := storeurl.Parse(url)
	require(t, err)
	proxy, err := faultproxy.New(u.Host)
	require(t, err)
	t.Cleanup(proxy.Close)
	u.Host = proxy.Addr()
	return proxy, u.String()
}

func require(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, sandbox.ErrNotInstalled) {
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
}
