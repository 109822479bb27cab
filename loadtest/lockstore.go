package loadtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/storeurl"
	"github.com/seckill/seckill/lockkit/lockurl"
)

// The locks that have a name. Those from Redis on are private servers.
const (
	NoLock    = "none"
	LocalLock = "local"
	Redis     = "redis" // miniredis where Redis is not installed
	ZooKeeper = "zookeeper"
	Etcd      = "etcd"
	MySQL     = "mysql"
	Redlock   = "redlock"
	Miniredis = "miniredis"
)

// PrivateLocks lists the lock stores that a Rig can start.
func PrivateLocks() []string { return []string{Redis, ZooKeeper, Etcd, MySQL, Redlock, Miniredis} }

const redlockNodes = 5

func isURL(lock string) bool { return strings.Contains(lock, "://") }

func isDistributed(lock string) bool { return lock != NoLock && lock != LocalLock }

func canonicalLock(lock string) string {
	if lock = strings.TrimSpace(lock); isURL(lock) {
		return lock
	}
	if strings.EqualFold(lock, "zk") {
		return ZooKeeper
	}
	if name := strings.ToLower(lock); !isDistributed(name) || slices.Contains(PrivateLocks(), name) {
		return name
	}
	return lock
}

func validateLock(lock string) error {
	if isURL(lock) {
		locker, err := lockurl.New(lock)
		if err != nil {
			return err
		}
		return locker.Close()
	}
	if !isDistributed(lock) || slices.Contains(PrivateLocks(), lock) {
		return nil
	}
	return fmt.Errorf("unknown lock %q: choose from none, local, %s, or give a URL such as redis://host:6379",
		storeurl.Redact(lock), strings.Join(PrivateLocks(), ", "))
}

// lockName is the kind of a lock, with nothing of its address.
func lockName(lock string) string {
	scheme, _, _ := strings.Cut(strings.ToLower(lock), "://")
	switch {
	case scheme == "zk":
		return ZooKeeper
	case strings.HasPrefix(scheme, Redis), scheme == Miniredis:
		return Redis
	}
	return scheme
}

// A lockStore is where a trial's locks live.
type lockStore struct {
	server Server
	url    string
	// nodes are set if the store is private, and leader if it is replicated too.
	nodes  []*sandbox.Server
	leader func(context.Context) (*sandbox.Server, error)
	close  func() error
}

// A Server says what a trial ran on.
type Server struct {
	// Product is one word, such as "MariaDB". Name adds the version of a private server, or is the address of the user's.
	Product string `json:"product"`
	Name    string `json:"name"`
	// Advice, on an embedded stand-in, says how to get the real thing.
	Advice string `json:"advice,omitempty"`
}

func usersServer(url string) Server { return Server{Product: lockName(url), Name: displayURL(url)} }

func openLockStore(ctx context.Context, lock string) (*lockStore, error) {
	switch lock {
	case NoLock, LocalLock:
		return &lockStore{url: lock, close: func() error { return nil }}, nil
	case Redis:
		store, missing := single(sandbox.StartRedis(ctx, sandbox.Options{}))
		if !errors.Is(missing, sandbox.ErrNotInstalled) {
			return store, missing
		}
		store, err := single(sandbox.StartMiniredis(ctx))
		if err == nil {
			store.server.Advice = missing.Error()
		}
		return store, err
	case Miniredis:
		return single(sandbox.StartMiniredis(ctx))
	case ZooKeeper:
		return single(sandbox.StartZooKeeper(ctx, sandbox.Options{}))
	case Etcd:
		return single(sandbox.StartEtcd(ctx, sandbox.Options{}))
	case MySQL:
		store, err := single(sandbox.StartMySQL(ctx, sandbox.Options{}))
		if err != nil {
			return nil, err
		}
		return store.inScratchSchema(ctx)
	case Redlock:
		group, err := sandbox.StartRedlock(ctx, redlockNodes)
		if err != nil {
			return nil, err
		}
		return several(group, "", nil, group.Close), nil
	}
	return borrow(ctx, lock)
}

// openReplicated starts a store that can fail over.
func openReplicated(ctx context.Context, lock string) (*lockStore, error) {
	if lock == ZooKeeper {
		ensemble, err := sandbox.StartEnsemble(ctx)
		if err != nil {
			return nil, err
		}
		return several(&ensemble.Group, "", ensemble.Leader, ensemble.Close), nil
	}
	sentinel, err := sandbox.StartSentinel(ctx)
	if err != nil {
		return nil, err
	}
	return several(&sentinel.Group, " under Sentinel", sentinel.Primary, sentinel.Close), nil
}

func single(server *sandbox.Server, err error) (*lockStore, error) {
	if err != nil {
		return nil, err
	}
	return &lockStore{server: Server{Product: server.Product, Name: server.String()}, url: server.URL, nodes: []*sandbox.Server{server}, close: server.Close}, nil
}

func several(group *sandbox.Group, suffix string, leader func(context.Context) (*sandbox.Server, error), closeAll func() error) *lockStore {
	name := fmt.Sprintf("%d x %s%s", len(group.Nodes), group.Nodes[0], suffix)
	return &lockStore{server: Server{Product: group.Nodes[0].Product, Name: name}, url: group.URL, nodes: group.Nodes, leader: leader, close: closeAll}
}

// borrow uses the user's own store, apart from whatever they keep in it.
func borrow(ctx context.Context, url string) (store *lockStore, err error) {
	store = &lockStore{server: usersServer(url), url: url, close: func() error { return nil }}
	if lockName(url) == MySQL {
		if store, err = store.inScratchSchema(ctx); err != nil {
			return nil, err
		}
	}
	locker, err := lockurl.Open(ctx, store.url)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", store.server.Name, err), store.close())
	}
	return store, locker.Close()
}

// inScratchSchema moves a MySQL store's lock table to a schema that goes when the store is closed.
func (s *lockStore) inScratchSchema(ctx context.Context) (*lockStore, error) {
	closeServer := s.close
	schema, err := sandbox.NewScratchSchema(ctx, s.url)
	if err != nil {
		return nil, errors.Join(err, closeServer())
	}
	s.url = schema.URL
	s.close = func() error { return errors.Join(schema.Drop(ctx), closeServer()) }
	return s, nil
}
