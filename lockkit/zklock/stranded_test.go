package zklock

import (
	"context"
	"errors"
	"net/url"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit/driver"
)

// The connection can break between the check for a session and the request. To land there
// every time, this makes a claim's first request by itself, once the connection is down.
func TestRequestStrandedByAnOutageFailsAndLeavesNoNode(t *testing.T) {
	t.Parallel()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	proxy, proxied := sandboxtest.Proxy(t, sandboxtest.ZooKeeper(t))
	server, err := url.Parse(proxied)
	must(err)
	d, err := Dial(Config{Root: server.Path, Servers: []string{server.Host}, SessionTimeout: 10 * time.Second})
	must(err)
	s := d.(*store)
	defer s.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Second)
	defer cancel()
	must(s.Ping(ctx))

	for range 2 {
		proxy.Refuse()
		for s.transport.trouble() == nil && ctx.Err() == nil {
			time.Sleep(statePollTime)
		}
		c := s.Claim(driver.Request{Name: "stranded"}).(*claim)
		c.joining = c.begin(c.join)
		if _, err := c.joining.await(ctx); !interrupted(err) {
			t.Fatalf("the request ended with %v, want an interruption", err)
		}
		if err := c.Release(ctx); err == nil || errors.Is(err, driver.ErrLost) || ctx.Err() != nil {
			t.Fatalf("Release gave %v while the creation could still run", err)
		}

		proxy.Heal()
		for c.Release(ctx) != nil {
			must(ctx.Err())
		}
		<-c.joining.done
		must(c.joining.err)
		if nodes, _, err := s.conn.Children(c.bucket); len(nodes) > 0 || ignore(err, zk.ErrNoNode) != nil {
			t.Fatalf("the bucket holds %v: %v", nodes, err)
		}
	}
}
