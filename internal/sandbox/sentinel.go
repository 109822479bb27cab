package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
)

// SentinelMaster is the name under which the sentinels know the primary.
const SentinelMaster = "seckill"

// A Sentinel is a Redis primary and two replicas, its Nodes, watched by three
// sentinels that fail over after a second. Each node is announced under the
// address of a proxy, so Isolate also cuts off the clients that came through the
// sentinels; a client of the node's own Addr plays the one left behind with it.
type Sentinel struct {
	ReplicatedGroup
	Sentinels Group
}

// StartSentinel returns once a failover is possible. The URL is
// redis+sentinel://h1:p,h2:p,h3:p/seckill.
func StartSentinel(ctx context.Context) (*Sentinel, error) {
	s := &Sentinel{}
	if err := s.start(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	s.URL = "redis+sentinel://" + s.Sentinels.hosts() + "/" + SentinelMaster
	return s, nil
}

func (s *Sentinel) start(ctx context.Context) error {
	for i := range 3 {
		node, err := newRedis(ctx, "")
		if err != nil {
			return err
		}
		s.Nodes = append(s.Nodes, node.Server)
		if _, err := s.link(node.Addr, node.Server); err != nil {
			return err
		}
		_, port, _ := net.SplitHostPort(s.announced(node.Server))
		settings := []string{"replica-announce-port " + port, "repl-diskless-sync-delay 0"}
		if i > 0 {
			settings = append(settings, "replicaof "+spaced(s.announced(s.Nodes[0])))
		}
		node.configure(settings)
	}
	if err := s.startAll(ctx); err != nil {
		return err
	}
	// A sentinel learns of replicas when it connects, and then only every ten seconds.
	if err := s.awaitReplicas(ctx); err != nil {
		return err
	}
	err := s.Sentinels.startRedisNodes(ctx, 3, []string{
		fmt.Sprintf("sentinel monitor %s %s 2", SentinelMaster, spaced(s.announced(s.Nodes[0]))),
		"sentinel down-after-milliseconds " + SentinelMaster + " 1000",
		"sentinel failover-timeout " + SentinelMaster + " 3000",
	}, "--sentinel")
	if err != nil {
		return err
	}
	return s.Sentinels.awaitRedis(ctx, "INFO sentinel", "slaves=2,sentinels=3")
}

// awaitReplicas waits until both replicas acknowledge a write.
func (s *Sentinel) awaitReplicas(ctx context.Context) error {
	return poll(ctx, func(ctx context.Context) error {
		return expectRedis(ctx, s.Nodes[0].Addr, "SET sandbox 1; DEL sandbox; WAIT 2 200", "2")
	})
}

func (s *Sentinel) announced(node *Server) string { return s.links[node][0].Addr() }

// Primary waits until the sentinels agree on a primary that can be reached, and
// returns it. After the primary was killed or isolated, that is its successor.
func (s *Sentinel) Primary(ctx context.Context) (primary *Server, err error) {
	err = poll(ctx, func(ctx context.Context) error {
		for _, node := range s.Nodes {
			if s.isPrimary(ctx, node) {
				primary = node
				return nil
			}
		}
		return errors.New("the sentinels agree on no live primary")
	})
	return primary, err
}

func (s *Sentinel) isPrimary(ctx context.Context, node *Server) bool {
	addr := s.announced(node)
	for _, sentinel := range s.Sentinels.Nodes {
		info, err := askRedis(ctx, sentinel.Addr, "INFO sentinel")
		if err == nil && !strings.Contains(info, "address="+addr+",") {
			return false
		}
	}
	return expectRedis(ctx, addr, "INFO replication", "role:master") == nil
}

// Close ends the nodes and the sentinels.
func (s *Sentinel) Close() error { return errors.Join(s.Sentinels.Close(), s.Group.Close()) }
