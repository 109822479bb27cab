// Package zklock is lockkit's ZooKeeper back end.
//
// A claim is an ephemeral sequential node that watches the one before it, and the
// transaction that created it is its token. A claim lasts as long as the session,
// whatever lease a call asks for. docs/lockkit-zookeeper.md has the stored layout.
package zklock

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"
	"unicode"

	"github.com/go-zookeeper/zk"

	"github.com/seckill/seckill/lockkit/driver"
)

// DefaultRoot is the node under which locks live unless Options name another.
const DefaultRoot = "/lockkit"

// Options say where locks live. The zero value is ready to use.
type Options struct {
	// Root is made if it is missing. Clients exclude each other only under the same root.
	Root string
	// ACL is given to every node that the driver creates. By default they are open to all.
	ACL []zk.ACL
}

type store struct {
	*client
	root string
	acl  []zk.ACL
}

// New returns a driver on a connection that the caller keeps, and closes.
//
// A server that has lost its data refuses such a connection for ever. One made by Dial recovers.
func New(conn *zk.Conn, options Options) driver.Driver {
	return newStore(newClient(conn, nil), options)
}

func newStore(c *client, options Options) *store {
	s := &store{client: c, root: path.Join("/", cmp.Or(options.Root, DefaultRoot)), acl: options.ACL}
	if s.acl == nil {
		s.acl = zk.WorldACL(zk.PermAll)
	}
	return s
}

// checkRoot refuses what ZooKeeper does not allow in a path.
func checkRoot(root string) error {
	if strings.ContainsFunc(root, func(r rune) bool { return unicode.IsControl(r) || r >= 0xD800 && r <= 0xF8FF || r >= 0xFFF0 }) {
		return fmt.Errorf("the root %q has a character that ZooKeeper does not allow", root)
	}
	return nil
}

func (s *store) Claim(request driver.Request) driver.Claim {
	key := keyOf(request.Name)
	return &claim{store: s, request: request, key: key, bucket: bucketOf(s.root, key), prefix: key + separator + rand.Text() + separator}
}

func (s *store) Guarantees() driver.Guarantees {
	return driver.Guarantees{Queue: true, SurvivesReconnect: true}
}

// Ping writes, because a member that has lost its quorum still answers reads for a while.
func (s *store) Ping(ctx context.Context) error {
	if _, err := s.awaitSession(ctx, reconnectPatience); err != nil {
		return err
	}
	return s.do(ctx, func() error {
		locks := path.Join(s.root, locksNode)
		_, err := s.conn.Set(locks, nil, anyVersion)
		if errors.Is(err, zk.ErrNoNode) {
			return s.makePath(locks)
		}
		return err
	})
}

func (s *store) Mark(ctx context.Context, name string, floor int64) (int64, error) {
	if _, err := s.awaitSession(ctx, reconnectPatience); err != nil {
		return 0, err
	}
	for {
		mark, err := s.call(ctx, func() (int64, error) { return s.raiseMark(path.Join(s.root, marksNode, keyOf(name)), floor) })
		if !errors.Is(err, zk.ErrBadVersion) && !errors.Is(err, zk.ErrNodeExists) {
			return mark, err
		}
	}
}

// raiseMark fails with ErrBadVersion or ErrNodeExists if a rival wrote first.
func (s *store) raiseMark(node string, floor int64) (int64, error) {
	if _, err := s.conn.Sync(node); err != nil {
		return 0, err
	}
	raised := strconv.AppendInt(nil, floor, 10)
	data, stat, err := s.conn.Get(node)
	if errors.Is(err, zk.ErrNoNode) {
		if floor <= 0 {
			return 0, nil
		}
		if err = s.makePath(path.Dir(node)); err == nil {
			_, err = s.conn.Create(node, raised, zk.FlagPersistent, s.acl)
		}
		return floor, err
	}
	if err != nil {
		return 0, err
	}
	if stored, err := strconv.ParseInt(string(data), 10, 64); err != nil || stored >= floor {
		return stored, err
	}
	_, err = s.conn.Set(node, raised, stat.Version)
	return floor, err
}

// makePath creates a persistent node and its ancestors. It looks before it
// creates, since the ancestors may belong to someone else.
func (s *store) makePath(node string) error {
	if exists, _, err := s.conn.Exists(node); exists || err != nil {
		return err
	}
	if err := s.makePath(path.Dir(node)); err != nil {
		return err
	}
	_, err := s.conn.Create(node, nil, zk.FlagPersistent, s.acl)
	return ignore(err, zk.ErrNodeExists)
}

func (s *store) makeBucket(bucket string) error {
	_, err := s.conn.CreateContainer(bucket, nil, zk.FlagContainer, s.acl)
	if errors.Is(err, zk.ErrNoNode) {
		return s.makePath(path.Dir(bucket))
	}
	return ignore(err, zk.ErrNodeExists)
}

func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
