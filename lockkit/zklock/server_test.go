package zklock_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/adler32"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/zklock"
)

const name = "stock/42"

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

func dial(t *testing.T, timeout time.Duration, servers ...string) *lockkit.Locker {
	d, err := zklock.Dial(zklock.Config{Servers: servers, SessionTimeout: timeout})
	check(t, err)
	locker := lockkit.New(d, lockkit.WithTurnLimit(1))
	t.Cleanup(func() { _ = locker.Close() })
	awaitPing(t, locker)
	return locker
}

func awaitPing(t *testing.T, locker *lockkit.Locker) {
	t.Helper()
	eventually(t, "the server answers", func() bool { return locker.Ping(t.Context()) == nil })
}

func lock(t *testing.T, locker *lockkit.Locker) *lockkit.Lease {
	t.Helper()
	return <-enqueue(t, locker)
}

// enqueue starts a Lock. If that fails, so does the test, and the lease is nil.
func enqueue(t *testing.T, locker *lockkit.Locker) <-chan *lockkit.Lease {
	granted := make(chan *lockkit.Lease, 1)
	go func() {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		lease, err := locker.Lock(ctx, name)
		if err != nil {
			t.Error(err)
		}
		granted <- lease
	}()
	return granted
}

// handOver unlocks, and expects the waiter to follow with a greater token.
func handOver(t *testing.T, held *lockkit.Lease, waiter <-chan *lockkit.Lease) *lockkit.Lease {
	t.Helper()
	if len(waiter) > 0 {
		t.Fatal("the waiter was answered while the lock was held")
	}
	check(t, held.Unlock(t.Context()))
	next := <-waiter
	if next == nil || next.Token() <= held.Token() {
		t.Fatalf("after token %d came %v", held.Token(), next)
	}
	return next
}

func TestAHoldAndAPlaceSurviveARestart(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Private(t, sandbox.StartZooKeeper)
	a, b, conn := dial(t, time.Minute, server.Addr), dial(t, time.Minute, server.Addr), connect(t, server.Addr, time.Minute)
	held, waiter := lock(t, a), enqueue(t, b)
	eventually(t, "B is queued", func() bool { return len(nodesOf(t, conn, zklock.DefaultRoot, name)) == 2 })
	check(t, server.Restart(t.Context()))
	awaitPing(t, a)
	handOver(t, held, waiter)
}

func TestAServerThatComesBackEmptyIsUsedAgain(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Private(t, sandbox.StartZooKeeper)
	locker := dial(t, 10*time.Minute, server.Addr) // recovery must not wait for the old session to time out
	old := lock(t, locker)
	check(t, server.RestartEmpty(t.Context()))
	awaitPing(t, locker)
	fresh := lock(t, locker)
	if err := old.Unlock(t.Context()); !errors.Is(err, lockkit.ErrLost) {
		t.Errorf("unlocking the old hold: %v", err)
	}
	check(t, fresh.Unlock(t.Context()))
}

func TestTheLeaseIsTheNegotiatedTimeout(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Private(t, sandbox.StartZooKeeper, "minSessionTimeout=4000", "maxSessionTimeout=6000")
	for asked, granted := range map[time.Duration]time.Duration{time.Second: 4 * time.Second, time.Minute: 6 * time.Second} {
		conn := connect(t, server.Addr, asked)
		d := zklock.New(conn, zklock.Options{})
		eventually(t, "there is a session", func() bool { return d.Ping(t.Context()) == nil })
		claim := d.Claim(driver.Request{Name: name, Lease: asked})
		grant, err := claim.Acquire(t.Context())
		check(t, errors.Join(err, claim.Release(t.Context()), d.Close()))
		if grant.Lease != granted {
			t.Errorf("asked for %v: the lease is %v, not %v", asked, grant.Lease, granted)
		}
		if _, _, err := conn.Exists("/"); err != nil {
			t.Errorf("the caller's connection, after Close: %v", err)
		}
	}
}

func TestNewNamesCostTwoRequestsAndLeaveNothing(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Private(t, sandbox.StartZooKeeper, "forceSync=no")
	proxy, _ := sandboxtest.Proxy(t, server.URL)
	locker, conn := dial(t, 10*time.Minute, proxy.Addr()), connect(t, server.Addr, time.Minute)
	const names, buckets = 600, 256
	before := proxy.Requests()
	for i := range names {
		check(t, locker.Do(t.Context(), fmt.Sprint(i), func(context.Context) error { return nil }))
	}
	made, _, err := conn.Children(zklock.DefaultRoot + "/locks")
	check(t, err)
	// Making a bucket costs two more, and the server may have swept each once meanwhile.
	if sent := proxy.Requests() - before; len(made) > buckets || sent > 2*names+2*2*buckets {
		t.Errorf("%d names took %d requests and %d buckets", names, sent, len(made))
	}
	for _, bucket := range made {
		_, stat, err := conn.Exists(zklock.DefaultRoot + "/locks/" + bucket)
		check(t, err)
		if stat.NumChildren > 0 {
			t.Errorf("bucket %s is not empty", bucket)
		}
	}
}

func TestTheServerSweepsEmptyBuckets(t *testing.T) {
	t.Setenv("JAVA_TOOL_OPTIONS", "-Dznode.container.checkIntervalMs=20")
	server := sandboxtest.Private(t, sandbox.StartZooKeeper)
	locker, conn := dial(t, time.Minute, server.Addr), connect(t, server.Addr, time.Minute)
	var last int64
	for range 3 {
		lease := lock(t, locker)
		if lease.Token() <= last {
			t.Fatalf("token %d came after %d", lease.Token(), last)
		}
		last = lease.Token()
		check(t, lease.Unlock(t.Context()))
		eventually(t, "no bucket is left", func() bool {
			buckets, _, err := conn.Children(zklock.DefaultRoot + "/locks")
			return err == nil && len(buckets) == 0
		})
	}
}

func TestOrderAndTokensSurviveTheEndOfTheSequence(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	server := sandboxtest.Topology(t, func(ctx context.Context) (*sandbox.Server, error) {
		return sandbox.StartZooKeeper(ctx, sandbox.Options{Dir: dir, Settings: []string{"digest.enabled=false", "preAllocSize=64"}})
	})
	locker, conn := dial(t, time.Minute, server.Addr), connect(t, server.Addr, time.Minute)
	bucket, _ := bucketOf(zklock.DefaultRoot, name)
	for _, node := range []string{bucket, bucket + "/keeper"} {
		_, err := conn.Create(node, nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
		check(t, err)
	}
	server.Kill()
	forgeCounter(t, dir, math.MaxInt32-2)
	check(t, server.Restart(t.Context()))
	awaitPing(t, locker)

	conn = connect(t, server.Addr, time.Minute)
	held := lock(t, locker)
	var waiters []<-chan *lockkit.Lease
	for i := range 6 {
		waiters = append(waiters, enqueue(t, locker))
		eventually(t, "the waiter is queued", func() bool { return len(nodesOf(t, conn, zklock.DefaultRoot, name)) == i+2 })
	}
	nodes := nodesOf(t, conn, zklock.DefaultRoot, name)
	if !slices.ContainsFunc(nodes, func(node string) bool { ok, _ := path.Match("*_2147483647", path.Base(node)); return ok }) {
		t.Fatalf("the sequence did not run out: %v", nodes)
	}
	for _, waiter := range waiters {
		held = handOver(t, held, waiter)
	}
}

// forgeCounter rewrites the creation of the node "keeper" in a stopped server's
// log, so that its parent seems to have had that many children.
func forgeCounter(t *testing.T, dir string, counter uint32) {
	logs, _ := filepath.Glob(filepath.Join(dir, "data", "version-2", "log.*"))
	if len(logs) != 1 {
		t.Fatalf("found the logs %v", logs)
	}
	log, err := os.ReadFile(logs[0])
	check(t, err)
	// After a header, each record is a checksum (8 bytes), a length (4), a transaction and an end mark (1).
	for record := log[16:]; ; {
		length := binary.BigEndian.Uint32(record[8:])
		transaction := record[12 : 12+length]
		if _, rest, found := bytes.Cut(transaction, []byte("/keeper")); found {
			_, rest, _ = bytes.Cut(rest, []byte("anyone")) // the end of the ACL; then the ephemeral flag
			binary.BigEndian.PutUint32(rest[1:], counter)
			binary.BigEndian.PutUint64(record, uint64(adler32.Checksum(transaction)))
			check(t, os.WriteFile(logs[0], log, 0o600))
			return
		}
		record = record[12+length+1:]
	}
}

func TestAStandbyThatKeepsGivingUpSetsOneWatch(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Private(t, sandbox.StartZooKeeper)
	proxy, _ := sandboxtest.Proxy(t, server.URL)
	conn, standby := connect(t, server.Addr, time.Minute), dial(t, 10*time.Minute, proxy.Addr())
	held := lock(t, dial(t, time.Minute, server.Addr))
	queued := func(count int) func() bool {
		return func() bool { return len(nodesOf(t, conn, zklock.DefaultRoot, name)) == count }
	}
	const tries, requestsPerTry = 10, 3 // create, list, delete
	before := proxy.Requests()
	for range tries {
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		_, err := standby.Lock(ctx, name)
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) {
			t.Fatal(err)
		}
		eventually(t, "the standby has left", queued(1))
	}
	// A stalled try may give up before it has the watch.
	if sent := proxy.Requests() - before; sent > tries*requestsPerTry+tries/2 {
		t.Errorf("%d tries took %d requests", tries, sent)
	}
	waiter := enqueue(t, standby)
	eventually(t, "the standby is queued", queued(2))
	handOver(t, held, waiter)
}
