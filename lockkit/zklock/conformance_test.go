package zklock_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"net/url"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/locktest"
	"github.com/seckill/seckill/lockkit/zklock"
)

func TestMain(m *testing.M) { sandboxtest.MainWithoutLeaks(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// connect returns a plain connection, as an application would have.
func connect(t *testing.T, addr string, timeout time.Duration) *zk.Conn {
	conn, events, err := zk.Connect([]string{addr}, timeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	check(t, err)
	t.Cleanup(func() {
		conn.Close()
		for _, open := <-events; open; {
			_, open = <-events
		}
	})
	return conn
}

// bucketOf spells out the stored layout, so that a change to it fails the tests.
func bucketOf(root, name string) (bucket, key string) {
	key = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))[:32]
	return path.Join(root, "locks", key[:2]), key
}

func nodesOf(t *testing.T, conn *zk.Conn, root, name string) (nodes []string) {
	bucket, key := bucketOf(root, name)
	children, _, err := conn.Children(bucket)
	if !errors.Is(err, zk.ErrNoNode) {
		check(t, err)
	}
	for _, child := range children {
		if strings.HasPrefix(child, key+"_") {
			nodes = append(nodes, path.Join(bucket, child))
		}
	}
	return nodes
}

func TestConformance(t *testing.T) {
	t.Parallel()
	server, err := url.Parse(sandboxtest.ZooKeeper(t))
	check(t, err)
	conn := connect(t, server.Host, time.Minute)
	locktest.Run(t, locktest.Backend{
		Servers: []string{server.Host},
		Open: func(t *testing.T, addresses []string, lease time.Duration) driver.Driver {
			d, err := zklock.Dial(zklock.Config{Root: server.Path, Servers: addresses, SessionTimeout: lease})
			check(t, err)
			return d
		},
		Leftovers: func(t *testing.T, name string) int { return len(nodesOf(t, conn, server.Path, name)) },
		Evict: func(t *testing.T, name string) {
			var deletions []any
			for _, node := range nodesOf(t, conn, server.Path, name) {
				deletions = append(deletions, &zk.DeleteRequest{Path: node, Version: -1})
			}
			_, err := conn.Multi(deletions...)
			check(t, err)
		},
	})
}
