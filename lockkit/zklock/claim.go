package zklock

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/seckill/seckill/lockkit/driver"
)

type claim struct {
	*store
	request driver.Request
	key     string
	bucket  string
	prefix  string // of the node's name; unique to this claim

	session *session
	joining *future[place] // nil until the node may exist
	place
}

// A place is a claim's node.
type place struct {
	node  string // its name in the bucket
	zxid  int64  // of its creation
	alone bool   // the bucket held nothing else then
}

func (c *claim) Acquire(ctx context.Context) (_ driver.Grant, err error) {
	if c.session, err = c.awaitSession(ctx, reconnectPatience); err != nil {
		return driver.Grant{}, err
	}
	sent := time.Now()
	c.joining = c.begin(c.join)
	c.place, err = c.joining.await(ctx)
	if interrupted(err) {
		// The node may or may not exist. Release finds out, and lockkit queues again.
		if _, err = c.awaitSession(ctx, reconnectPatience); err == nil {
			err = driver.ErrLost
		}
	}
	if err == nil && !c.alone {
		err = c.awaitTurn(ctx)
	}
	if err == nil && c.sessionEnded() {
		err = driver.ErrLost
	}
	return driver.Grant{Sequence: c.zxid, Lease: c.session.lease, Confirmed: sent}, err
}

// join creates the node. Touching the bucket in the same transaction brings back
// the transaction's id and the number of children, which saves two reads.
func (c *claim) join() (place, error) {
	for {
		results, err := c.write(context.Background(),
			&zk.CreateRequest{Path: c.pathOf(c.prefix), Data: []byte(c.request.Name), Acl: c.acl, Flags: zk.FlagEphemeralSequential},
			&zk.SetDataRequest{Path: c.bucket, Version: anyVersion},
		)
		if err == nil {
			bucket := results[1].Stat
			return place{node: path.Base(results[0].String), zxid: bucket.Mzxid, alone: bucket.NumChildren == 1}, nil
		}
		if errors.Is(err, zk.ErrNoNode) {
			err = c.makeBucket(c.bucket)
		}
		if err != nil {
			return place{}, err
		}
	}
}

// awaitTurn returns when no node of the name is ahead of this one.
func (c *claim) awaitTurn(ctx context.Context) error {
	for {
		ahead, err := c.call(ctx, c.predecessor)
		switch {
		case err != nil:
		case ahead == "":
			return nil
		case !c.request.Wait:
			return driver.ErrBusy
		default:
			err = c.awaitDeparture(ctx, ahead)
		}
		if interrupted(err) {
			err = c.awaitReconnection(ctx)
		}
		if err != nil {
			return err
		}
	}
}

// predecessor returns the node just ahead of this one, or "" if there is none.
func (c *claim) predecessor() (string, error) {
	nodes, _, err := c.conn.Children(c.bucket)
	if ignore(err, zk.ErrNoNode) != nil {
		return "", err
	}
	if !slices.Contains(nodes, c.node) {
		return "", driver.ErrLost
	}
	rivals := slices.DeleteFunc(nodes, func(node string) bool { return node == c.node || !strings.HasPrefix(node, c.key) })

	own, numbered := sequenceOf(c.node)
	if !numbered {
		return c.predecessorByAge(rivals)
	}
	ahead, nearest := "", int64(-1)
	for _, node := range rivals {
		if sequence, numbered := sequenceOf(node); numbered && sequence < own && sequence > nearest {
			ahead, nearest = node, sequence
		}
	}
	return ahead, nil
}

// predecessorByAge gives the same order without sequence numbers, for a read of
// each rival. They start again from zero when the server next removes the empty bucket.
func (c *claim) predecessorByAge(rivals []string) (string, error) {
	ahead, nearest := "", int64(0)
	for _, node := range rivals {
		exists, stat, err := c.conn.Exists(c.pathOf(node))
		if err != nil {
			return "", err
		}
		if exists && stat.Czxid < c.zxid && stat.Czxid > nearest {
			ahead, nearest = node, stat.Czxid
		}
	}
	return ahead, nil
}

func (c *claim) awaitDeparture(ctx context.Context, node string) error {
	changed, err := c.watch(ctx, c.pathOf(node))
	if err != nil {
		return ignore(err, zk.ErrNoNode)
	}
	defer c.spareWatches.keep(c.pathOf(node), changed)
	// A watch says nothing of a broken connection. Looking at its state sends nothing.
	lookout := time.NewTicker(c.session.timeout / 8)
	defer lookout.Stop()
	for {
		select {
		case <-changed:
			return nil
		case <-lookout.C:
			if err := c.awaitReconnection(ctx); err != nil {
				return err
			}
		case <-ctx.Done():
			return ctx.Err()
		case <-c.closed:
			return zk.ErrClosing
		}
	}
}

// awaitReconnection waits for about as long as the claim's session can outlive its connection.
func (c *claim) awaitReconnection(ctx context.Context) error {
	_, err := c.awaitSession(ctx, c.session.timeout*2/3)
	if err == nil && c.sessionEnded() {
		return driver.ErrLost
	}
	return err
}

// Renew checks the node in a transaction, which only a leader with a quorum can commit.
func (c *claim) Renew(ctx context.Context) error {
	for {
		if err := c.awaitReconnection(ctx); err != nil {
			return err
		}
		_, err := c.write(ctx, &zk.CheckVersionRequest{Path: c.pathOf(c.node), Version: anyVersion})
		if !interrupted(err) {
			return lostIfGone(err)
		}
	}
}

// Release never gives up on an unreachable server, because a session outlives a restart.
func (c *claim) Release(ctx context.Context) error {
	if c.joining == nil {
		return nil
	}
	// The deletion must not overtake the creation.
	joined, err := c.joining.await(ctx)
	if errors.Is(err, errStranded) {
		return err
	}
	if _, err := c.awaitSession(ctx, reconnectPatience); err != nil {
		return err
	}
	if joined.node == "" {
		return c.do(ctx, c.removeStray)
	}
	_, err = c.write(ctx, &zk.DeleteRequest{Path: c.pathOf(joined.node), Version: anyVersion})
	return lostIfGone(err)
}

// removeStray removes the node, if there is one, of a creation whose reply was lost.
func (c *claim) removeStray() error {
	if _, err := c.conn.Sync(c.bucket); err != nil {
		return err
	}
	nodes, _, err := c.conn.Children(c.bucket)
	for _, node := range nodes {
		if strings.HasPrefix(node, c.prefix) {
			err = c.conn.Delete(c.pathOf(node), anyVersion)
		}
	}
	// A client that may not read the bucket was not allowed to create in it either.
	return ignore(ignore(err, zk.ErrNoNode), zk.ErrNoAuth)
}

func (c *claim) write(ctx context.Context, ops ...any) ([]zk.MultiResponse, error) {
	return c.writes.Do(ctx, write{c.key, ops})
}

func (c *claim) pathOf(node string) string { return c.bucket + "/" + node }

// sessionEnded matters because after an expiry the connection opens a new session by itself.
func (c *claim) sessionEnded() bool { return c.conn.SessionID() != c.session.id }

func lostIfGone(err error) error {
	if errors.Is(err, zk.ErrNoNode) {
		return fmt.Errorf("%w: its node is gone", driver.ErrLost)
	}
	return err
}
