package sandbox_test

import (
	"context"
	"database/sql"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/redis/go-redis/v9"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/internal/storeurl"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("never happened:", what)
		}
	}
}

func listens(addr string) bool {
	conn, err := net.Dial("tcp", addr)
	return err == nil && conn.Close() == nil
}

func redisClient(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func openMySQL(t *testing.T, url string) *sql.DB {
	u, err := storeurl.Parse(url)
	check(t, err)
	config, err := storeurl.MySQL(u)
	check(t, err)
	connector, err := mysql.NewConnector(config)
	check(t, err)
	db := sql.OpenDB(connector)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func TestServersComeBackAtTheSameAddress(t *testing.T) {
	for name, start := range map[string]sandboxtest.Starter{
		"redis": sandbox.StartRedis, "zookeeper": sandbox.StartZooKeeper, "etcd": sandbox.StartEtcd,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := sandboxtest.Private(t, start)
			if !strings.HasPrefix(strings.ToLower(server.String()), name+" ") || strings.Count(server.Version, ".") != 2 {
				t.Errorf("the server calls itself %q", server)
			}
			server.Kill()
			if listens(server.Addr) {
				t.Error("a killed server still listens")
			}
			check(t, server.RestartEmpty(t.Context()))
			if !listens(server.Addr) {
				t.Error("a restarted server does not listen")
			}
		})
	}
}

func TestMySQLKeepsCommitsThroughACrashAndAReopening(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "Application Support")
	open := func() (*sandbox.Server, *sql.DB) {
		server := sandboxtest.Topology(t, func(ctx context.Context) (*sandbox.Server, error) {
			return sandbox.StartMySQL(ctx, sandbox.Options{Dir: dir})
		})
		schema, err := sandbox.CreateSchema(t.Context(), server.URL, "odd `name")
		check(t, err)
		return server, openMySQL(t, schema.URL)
	}
	server, db := open()
	_, err := db.Exec("CREATE TABLE kept (n INT) SELECT 7 AS n")
	check(t, err)
	check(t, server.Restart(t.Context()))
	check(t, server.Close())

	_, db = open()
	var n int
	if err := db.QueryRow("SELECT n FROM kept").Scan(&n); err != nil || n != 7 {
		t.Fatalf("read back %d, %v", n, err)
	}
}

func TestRedisRestartsWithItsDataOrWithout(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Private(t, sandbox.StartRedis, "appendonly yes", "appendfsync always")
	client := redisClient(t, server.Addr)
	check(t, client.Set(t.Context(), "key", "value", 0).Err())
	check(t, server.Restart(t.Context()))
	check(t, client.Get(t.Context(), "key").Err())
	check(t, server.RestartEmpty(t.Context()))
	if err := client.Get(t.Context(), "key").Err(); !errors.Is(err, redis.Nil) {
		t.Fatalf("after an empty restart: %v", err)
	}
}

func TestMiniredisExpiresKeysAndRestartsEmpty(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Topology(t, sandbox.StartMiniredis)
	client := redisClient(t, server.Addr)
	check(t, client.Set(t.Context(), "brief", 1, 20*time.Millisecond).Err())
	check(t, client.Set(t.Context(), "lasting", 1, 0).Err())
	eventually(t, "expiry", func() bool { return errors.Is(client.Get(t.Context(), "brief").Err(), redis.Nil) })
	check(t, server.Restart(t.Context()))
	if err := client.Get(t.Context(), "lasting").Err(); !errors.Is(err, redis.Nil) {
		t.Fatalf("after a restart: %v", err)
	}
}

func TestAFailedStartQuotesTheLogAndLeavesNothing(t *testing.T) {
	sandboxtest.Private(t, sandbox.StartRedis) // skips if there is no Redis
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	abandoned, err := sandbox.ReservePort()
	check(t, err)
	abandoned.Release()
	_, port, _ := net.SplitHostPort(abandoned.Addr)
	check(t, os.Mkdir(filepath.Join(temporary, "seckill-sandbox-"+port+"-1"), 0o700))

	_, err = sandbox.StartRedis(t.Context(), sandbox.Options{Settings: []string{"no-such-setting 1"}})
	if err == nil || !strings.Contains(err.Error(), "no-such-setting") {
		t.Errorf("the error does not quote the log: %v", err)
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
