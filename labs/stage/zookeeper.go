package stage

import (
	"crypto/rand"
	"errors"
	"io"
	"log"
	"slices"
	"strings"

	"github.com/go-zookeeper/zk"

	"github.com/seckill/seckill/internal/sandbox"
)

// ZooKeeper gives each actor a session of its own. Paths are relative to a fresh root.
type ZooKeeper struct {
	stage    *Stage
	addrs    []string
	ensemble *sandbox.Ensemble
	root     string
	sessions map[string]*zk.Conn
}

// ZooKeeper uses a lone server.
func (s *Stage) ZooKeeper() *ZooKeeper {
	server, err := s.servers.zooKeeper.get(s.ctx, sandbox.StartZooKeeper)
	s.Must(err)
	s.timeline.uses(server.String())
	return s.connectZooKeeper(&ZooKeeper{addrs: []string{server.Addr}})
}

// Ensemble starts three servers that replicate each other.
func (s *Stage) Ensemble() *ZooKeeper {
	ensemble, err := sandbox.StartEnsemble(s.ctx)
	s.Must(err)
	s.onClose(ensemble.Close)
	s.timeline.uses("three nodes of " + strings.TrimSpace(ensemble.Nodes[0].String()))
	return s.connectZooKeeper(&ZooKeeper{addrs: ensemble.Addrs(), ensemble: ensemble})
}

func (s *Stage) connectZooKeeper(z *ZooKeeper) *ZooKeeper {
	z.stage, z.root, z.sessions = s, "/"+rand.Text(), map[string]*zk.Conn{}
	_, err := z.session(Director).Create(z.root, nil, zk.FlagPersistent, zk.WorldACL(zk.PermAll))
	s.Must(err)
	return z
}

func (z *ZooKeeper) session(who string) *zk.Conn {
	if z.sessions[who] == nil {
		session, _, err := zk.Connect(z.addrs, patience, zk.WithLogger(log.New(io.Discard, "", 0)))
		z.stage.Must(err)
		z.stage.onClose(func() error { session.Close(); return nil })
		z.stage.await("a ZooKeeper session", func() bool { return session.State() == zk.StateHasSession })
		z.sessions[who] = session
	}
	return z.sessions[who]
}

// Create makes a node with flags such as zk.FlagEphemeral, and returns its path, or "" if it exists already.
func (z *ZooKeeper) Create(who, path string, flags int32) string {
	created, err := z.session(who).Create(z.root+path, nil, flags, zk.WorldACL(zk.PermAll))
	command := "create " + map[int32]string{zk.FlagEphemeral: "-e ", zk.FlagEphemeralSequential: "-e -s "}[flags] + path
	if errors.Is(err, zk.ErrNodeExists) {
		z.record(who, command, "refused: node exists")
		return ""
	}
	z.stage.Must(err)
	created = strings.TrimPrefix(created, z.root)
	z.record(who, command, created)
	return created
}

// Delete removes a node.
func (z *ZooKeeper) Delete(who, path string) {
	z.stage.Must(z.session(who).Delete(z.root+path, -1))
	z.record(who, "delete "+path, "OK")
}

// A Watch fires once.
type Watch struct {
	z      *ZooKeeper
	who    string
	events <-chan zk.Event
}

// WatchChildren watches for any child of a node to come or go.
func (z *ZooKeeper) WatchChildren(who, path string) Watch {
	_, _, events, err := z.session(who).ChildrenW(z.root + path)
	z.stage.Must(err)
	z.record(who, "ls -w "+path, "watching")
	return Watch{z, who, events}
}

// WatchNode watches for a node to change or go.
func (z *ZooKeeper) WatchNode(who, path string) Watch {
	_, _, events, err := z.session(who).GetW(z.root + path)
	z.stage.Must(err)
	z.record(who, "get -w "+path, "watching")
	return Watch{z, who, events}
}

// Fired reports whether the server has sent the watch's event. That takes no
// waiting and no luck: a session gets its events before the reply to any later request.
func (w Watch) Fired() bool {
	_, err := w.z.session(w.who).Sync(w.z.root)
	w.z.stage.Must(err)
	select {
	case <-w.events:
		return true
	default:
		return false
	}
}

// KillLeader crashes the leader of an ensemble, and waits until the others serve under a new one.
func (z *ZooKeeper) KillLeader() {
	leader, err := z.ensemble.Leader(z.stage.ctx)
	z.stage.Must(err)
	leader.Kill()
	z.stage.Say(Director, "kills the leader, node %d", slices.Index(z.ensemble.Nodes, leader)+1)
	leader, err = z.ensemble.Leader(z.stage.ctx)
	z.stage.Must(err)
	z.stage.Say(Director, "node %d is elected", slices.Index(z.ensemble.Nodes, leader)+1)
}

func (z *ZooKeeper) record(who, command, reply string) {
	z.stage.timeline.command(who, "zookeeper", command, reply)
}
