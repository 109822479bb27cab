package sandbox_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

func TestClusterSpreadsKeysOverItsShards(t *testing.T) {
	t.Parallel()
	cluster := sandboxtest.Topology(t, sandbox.StartRedisCluster)
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: cluster.Addrs()})
	defer client.Close()
	for key := range 30 {
		check(t, client.Set(t.Context(), strconv.Itoa(key), 1, 0).Err())
	}
	for _, node := range cluster.Nodes {
		if redisClient(t, node.Addr).DBSize(t.Context()).Val() == 0 {
			t.Errorf("shard %s has no keys", node.Addr)
		}
	}
}

// checkSuccession isolates the head of a group, and expects another to take over.
func checkSuccession(t *testing.T, group *sandbox.ReplicatedGroup, head func(context.Context) (*sandbox.Server, error)) {
	old, err := head(t.Context())
	check(t, err)
	group.Isolate(old)
	eventually(t, "a successor", func() bool {
		current, err := head(t.Context())
		check(t, err)
		return current != old
	})
	if !listens(old.Addr) {
		t.Error("the isolated node died")
	}
}

func TestSentinelsReplaceAnIsolatedPrimary(t *testing.T) {
	t.Parallel()
	sentinel := sandboxtest.Topology(t, sandbox.StartSentinel)
	checkSuccession(t, &sentinel.ReplicatedGroup, sentinel.Primary)
	check(t, redisClient(t, sentinel.Nodes[0].Addr).Set(t.Context(), "still a primary", 1, 0).Err())
}

func TestEnsembleReplacesAnIsolatedLeader(t *testing.T) {
	t.Parallel()
	ensemble := sandboxtest.Topology(t, sandbox.StartEnsemble)
	checkSuccession(t, &ensemble.ReplicatedGroup, ensemble.Leader)
}
