package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/seckill/seckill/internal/faultproxy"
)

// An Ensemble is three ZooKeeper servers.
type Ensemble struct{ ReplicatedGroup }

// The ports of a member after the first, which is the clients'.
const (
	quorumPort   = 1
	electionPort = 2
)

// StartEnsemble returns once every member serves. The URL is zk://h1:p,h2:p,h3:p.
func StartEnsemble(ctx context.Context) (*Ensemble, error) {
	e := &Ensemble{}
	if err := e.start(ctx); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	e.URL = "zk://" + e.hosts()
	return e, nil
}

func (e *Ensemble) start(ctx context.Context) error {
	members := make([]zooKeeperServer, 3)
	for i := range members {
		var err error
		if members[i], err = newZooKeeper("", 3); err != nil {
			return err
		}
		e.Nodes = append(e.Nodes, members[i].Server)
	}
	routes, err := e.connectMembers()
	if err != nil {
		return err
	}
	for i, member := range members {
		settings := []string{"initLimit=100", "syncLimit=30"}
		for j, peer := range e.Nodes {
			quorum, election := peer.ports[quorumPort].Addr, peer.ports[electionPort].Addr
			if r, ok := routes[[2]*Server{member.Server, peer}]; ok {
				quorum, election = r.quorum.Addr(), r.election.Addr()
			}
			_, port, _ := net.SplitHostPort(election)
			settings = append(settings, fmt.Sprintf("server.%d=%s:%s", j+1, quorum, port))
		}
		member.configure(i+1, settings)
	}
	if err := e.startAll(ctx); err != nil {
		return err
	}
	for _, member := range e.Nodes {
		member.Version = zooKeeperVersion(ctx, member.Addr)
	}
	return nil
}

// A route is how one member reaches another.
type route struct{ quorum, election *faultproxy.Proxy }

// connectMembers puts proxies between every two members, keyed by caller and callee.
func (e *Ensemble) connectMembers() (map[[2]*Server]route, error) {
	routes := map[[2]*Server]route{}
	for _, from := range e.Nodes {
		for _, to := range e.Nodes {
			if from == to {
				continue
			}
			quorum, quorumErr := e.link(to.ports[quorumPort].Addr, from, to)
			election, electionErr := e.link(to.ports[electionPort].Addr, from, to)
			if err := errors.Join(quorumErr, electionErr); err != nil {
				return nil, err
			}
			// A new leader listens a moment after the vote, and a follower that is hung up on stalls the election.
			quorum.AwaitTarget(3 * time.Second)
			routes[[2]*Server{from, to}] = route{quorum, election}
		}
	}
	// A member that is called for a vote calls back at the address that the caller gives.
	for ends, r := range routes {
		back := routes[[2]*Server{ends[1], ends[0]}]
		r.election.Replace(ends[0].ports[electionPort].Addr, back.election.Addr())
	}
	return routes, nil
}

// Leader waits until a member leads and another follows, and returns the leader.
func (e *Ensemble) Leader(ctx context.Context) (leader *Server, err error) {
	err = poll(ctx, func(ctx context.Context) error {
		byMode := map[string][]*Server{}
		for _, member := range e.Nodes {
			mode, _ := zooKeeperStatus(ctx, member.Addr, "Mode") // a member that is down has none
			byMode[mode] = append(byMode[mode], member)
		}
		if len(byMode["leader"]) != 1 || len(byMode["follower"]) == 0 {
			return errors.New("the ensemble has no leader")
		}
		leader = byMode["leader"][0]
		return nil
	})
	return leader, err
}
