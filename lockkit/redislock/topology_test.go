package redislock_test

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/redislock"
)

func throughSentinels(t *testing.T, group *sandbox.Sentinel) *lockkit.Locker {
	options := &redis.FailoverOptions{MasterName: sandbox.SentinelMaster, SentinelAddrs: group.Sentinels.Addrs()}
	return open(t, redislock.New(closing(t, redis.NewFailoverClient(options))), lockkit.WithLease(time.Minute))
}

func primaryOf(t *testing.T, group *sandbox.Sentinel) *sandbox.Server {
	primary, err := group.Primary(t.Context())
	must(t, err)
	return primary
}

func TestHoldAndQueueSurviveASentinelFailover(t *testing.T) {
	t.Parallel()
	group := sandboxtest.Topology(t, sandbox.StartSentinel)
	a, b := throughSentinels(t, group), throughSentinels(t, group)
	old := primaryOf(t, group)
	held := lock(t, a, "name")
	var waiting errgroup.Group
	var next *lockkit.Lease
	waiting.Go(func() (err error) { next, err = b.Lock(t.Context(), "name"); return err })
	client := clientsOf(t, old.Addr)[0]
	eventually(t, "B is queued", func() bool { return client.Exists(t.Context(), key("queue", "name")).Val() == 1 })

	old.Kill()
	primaryOf(t, group)
	eventually(t, "A reaches the new primary", func() bool { return a.Ping(t.Context()) == nil })
	refused(t, a, "name", lockkit.ErrBusy, "")
	must(t, held.Unlock(t.Context()))
	must(t, waiting.Wait())
	rising(t, held, next)
}

func TestCutOffPrimaryGrantsAndRenewsNothing(t *testing.T) {
	t.Parallel()
	group := sandboxtest.Topology(t, sandbox.StartSentinel)
	old := primaryOf(t, group)
	client := clientsOf(t, old.Addr)[0]
	stranded := open(t, redislock.New(client), lockkit.WithLease(4*time.Second))
	held := lock(t, stranded, "name")

	group.Isolate(old)
	refused(t, stranded, "other", lockkit.ErrUnavailable, "replicas")
	primaryOf(t, group)
	next := lock(t, throughSentinels(t, group), "name")
	if !errors.Is(context.Cause(held.Context()), lockkit.ErrLost) {
		t.Fatal("both sides of the partition hold the lock")
	}
	rising(t, held, next)

	// It stays so once the old primary has given up on its replicas.
	must(t, client.ClientKillByFilter(t.Context(), "type", "replica").Err())
	for _, name := range []string{"second", "third"} {
		refused(t, stranded, name, lockkit.ErrUnavailable, "replicas")
	}
	// The control: without acknowledgements it does grant.
	lock(t, open(t, redislock.New(client, redislock.WithReplicas(0))), "fourth")
}

func TestNamesSpreadOverAClusterAndFollowTheirSlot(t *testing.T) {
	t.Parallel()
	ctx, servers := t.Context(), sandboxtest.Topology(t, sandbox.StartRedisCluster).Addrs()
	cluster, nodes := closing(t, redis.NewClusterClient(&redis.ClusterOptions{Addrs: servers})), clientsOf(t, servers...)
	locker := open(t, redislock.New(cluster))
	for i := range 100 {
		lock(t, locker, "{same tag}"+strconv.Itoa(i))
	}
	for _, node := range nodes {
		if locks := node.Keys(ctx, "lockkit:*:lock:*").Val(); len(locks) < 10 {
			t.Fatalf("a shard has %d of 100 locks", len(locks))
		}
	}

	held, lockKey := lock(t, locker, "moving"), key("lock", "moving")
	from := slices.IndexFunc(nodes, func(node *redis.Client) bool { return node.Exists(ctx, lockKey).Val() == 1 })
	source, target := nodes[from], nodes[(from+1)%3]
	slot, targetID := source.ClusterKeySlot(ctx, lockKey).Val(), target.ClusterMyID(ctx).Val()
	host, port, _ := strings.Cut(target.Options().Addr, ":")
	must(t, target.Do(ctx, "cluster", "setslot", slot, "importing", source.ClusterMyID(ctx).Val()).Err())
	must(t, source.Do(ctx, "cluster", "setslot", slot, "migrating", targetID).Err())
	for _, key := range source.ClusterGetKeysInSlot(ctx, int(slot), 100).Val() {
		must(t, source.Do(ctx, "migrate", host, port, key, 0, 10_000).Err())
	}
	for _, node := range []*redis.Client{target, source, nodes[(from+2)%3]} {
		must(t, node.Do(ctx, "cluster", "setslot", slot, "node", targetID).Err())
	}
	refused(t, locker, "moving", lockkit.ErrBusy, "")
	must(t, held.Unlock(ctx))
	rising(t, held, lock(t, locker, "moving"))
}

func TestRedlockNeedsThreeOfFiveNodes(t *testing.T) {
	t.Parallel()
	group := startRedlock(t, 5)
	client := func() *lockkit.Locker {
		return open(t, redislock.NewRedlock(clientsOf(t, group.Addrs()...)), lockkit.WithLease(3*time.Second))
	}
	a, b := client(), client()
	group.Nodes[0].Kill()
	must(t, group.Nodes[1].Freeze())

	// A call that waited for the stalled node would outlast its lease, and fail.
	first := lock(t, a, "name")
	time.Sleep(4 * time.Second)
	refused(t, b, "name", lockkit.ErrBusy, "")
	must(t, first.Unlock(t.Context()))
	second := lock(t, b, "name")
	rising(t, first, second)

	group.Nodes[1].Kill()
	group.Nodes[2].Kill()
	awaitLoss(t, second)
	refused(t, a, "other", lockkit.ErrUnavailable, "no majority of 5")
}

func TestRedlockHolderHearsWhenNodesRestartEmptyInTurn(t *testing.T) {
	t.Parallel()
	group := startRedlock(t, 5)
	nodes := clientsOf(t, group.Addrs()...)
	held := lock(t, open(t, redislock.NewRedlock(nodes), lockkit.WithLease(3*time.Second)), "name")
	for _, node := range nodes {
		eventually(t, "every node has the lock", func() bool { return node.Exists(t.Context(), key("lock", "name")).Val() == 1 })
	}
	for _, node := range group.Nodes[:3] {
		must(t, context.Cause(held.Context()))
		must(t, node.RestartEmpty(t.Context()))
		time.Sleep(1500 * time.Millisecond) // a renewal, which must not take the node anew
	}
	awaitLoss(t, held)
}

func TestRedlockTokensRiseWhenTheNodeWithTheFastestClockDies(t *testing.T) {
	t.Parallel()
	group := startRedlock(t, 3)
	nodes := clientsOf(t, group.Addrs()...)
	must(t, nodes[0].HSet(t.Context(), "lockkit:state", "sequence", time.Now().Add(time.Hour).UnixMicro()).Err())
	locker := open(t, redislock.NewRedlock(nodes))
	group.Nodes[2].Kill()
	first := lock(t, locker, "name")
	must(t, first.Unlock(t.Context()))
	group.Nodes[0].Kill()
	must(t, group.Nodes[2].RestartEmpty(t.Context()))
	rising(t, first, lock(t, locker, "name"))
}
