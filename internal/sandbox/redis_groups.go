package sandbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// StartRedlock starts independent Redis nodes. Their URL is redlock://h1:p,h2:p,….
func StartRedlock(ctx context.Context, nodes int) (*Group, error) {
	g := &Group{}
	if err := g.startRedisNodes(ctx, nodes, nil); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	g.URL = "redlock://" + g.hosts()
	return g, nil
}

// StartRedisCluster starts a Redis Cluster of three shards without replicas.
// Its URL is redis+cluster://h1:p,h2:p,h3:p.
func StartRedisCluster(ctx context.Context) (*Group, error) {
	g := &Group{}
	if err := g.formCluster(ctx, 3); err != nil {
		return nil, errors.Join(err, g.Close())
	}
	g.URL = "redis+cluster://" + g.hosts()
	return g, nil
}

func (g *Group) startRedisNodes(ctx context.Context, count int, settings []string, flags ...string) error {
	for range count {
		node, err := newRedis(ctx, "")
		if err != nil {
			return err
		}
		g.Nodes = append(g.Nodes, node.configure(settings, flags...))
	}
	return g.startAll(ctx)
}

func (g *Group) formCluster(ctx context.Context, shards int) error {
	if err := g.startRedisNodes(ctx, shards, []string{"cluster-enabled yes"}); err != nil {
		return err
	}
	const slots = 16384
	for i, node := range g.Nodes {
		var addSlots strings.Builder
		addSlots.WriteString("CLUSTER ADDSLOTS")
		for slot := i * slots / shards; slot < (i+1)*slots/shards; slot++ {
			fmt.Fprint(&addSlots, " ", slot)
		}
		meet := "CLUSTER MEET " + spaced(g.Nodes[(i+1)%shards].Addr)
		if _, err := askRedis(ctx, node.Addr, addSlots.String()+";"+meet); err != nil {
			return err
		}
	}
	return g.awaitRedis(ctx, "CLUSTER INFO", "cluster_state:ok")
}

// awaitRedis waits until every node's reply to command contains the wanted text.
func (g *Group) awaitRedis(ctx context.Context, command, wanted string) error {
	for _, node := range g.Nodes {
		if err := poll(ctx, func(ctx context.Context) error { return expectRedis(ctx, node.Addr, command, wanted) }); err != nil {
			return err
		}
	}
	return nil
}

// spaced writes host:port as Redis's commands want it.
func spaced(addr string) string { return strings.Replace(addr, ":", " ", 1) }
