package sandbox

import (
	"context"
	"errors"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/faultproxy"
)

// A Group is several servers that make one store.
type Group struct {
	URL   string
	Nodes []*Server

	// links holds, for each node, the proxies that carry its traffic with the rest of the group.
	links map[*Server][]*faultproxy.Proxy
}

// Addrs lists the addresses of the nodes.
func (g *Group) Addrs() []string {
	addrs := make([]string, len(g.Nodes))
	for i, node := range g.Nodes {
		addrs[i] = node.Addr
	}
	return addrs
}

// Close ends every server of the group.
func (g *Group) Close() error {
	var failures []error
	for _, node := range g.Nodes {
		failures = append(failures, node.Close())
		for _, link := range g.links[node] {
			link.Close()
		}
	}
	return errors.Join(failures...)
}

func (g *Group) hosts() string { return strings.Join(g.Addrs(), ",") }

// startAll starts the nodes together, as those of a quorum are not ready alone.
func (g *Group) startAll(ctx context.Context) error {
	starts, ctx := errgroup.WithContext(ctx)
	for _, node := range g.Nodes {
		starts.Go(func() error { return node.Restart(ctx) })
	}
	return starts.Wait()
}

// link starts a proxy to target that is cut when any of the given nodes is isolated.
func (g *Group) link(target string, ends ...*Server) (*faultproxy.Proxy, error) {
	proxy, err := faultproxy.New(target)
	if err != nil {
		return nil, err
	}
	if g.links == nil {
		g.links = map[*Server][]*faultproxy.Proxy{}
	}
	for _, node := range ends {
		g.links[node] = append(g.links[node], proxy)
	}
	return proxy, nil
}

// A ReplicatedGroup is a Group whose nodes can be cut off from one another.
type ReplicatedGroup struct{ Group }

// Isolate cuts a node off from the rest of its group. It stays alive, and
// clients still reach it at its own Addr.
func (g *ReplicatedGroup) Isolate(node *Server) {
	for _, link := range g.links[node] {
		link.Refuse()
	}
}

// Rejoin undoes Isolate.
func (g *ReplicatedGroup) Rejoin(node *Server) {
	for _, link := range g.links[node] {
		link.Heal()
	}
}
