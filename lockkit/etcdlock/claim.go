package etcdlock

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/seckill/seckill/lockkit/driver"
)

// retryPause separates a waiter's attempts while etcd cannot be reached.
const retryPause = 50 * time.Millisecond

type claim struct {
	*store
	request driver.Request
	id      string
	queue   string // the prefix of the name's keys
	own     string // this claim's key
	void    string // a key that, once it exists, forbids the creation of own

	lease     *lease
	confirmed time.Time // the lease lasts at least its ttl from then
	sent      bool      // own may exist
	revision  int64     // at which own was created, if that is known
}

// A view is the key just ahead of a claim's, or "" if there is none, as of a revision.
type view struct {
	ahead    string
	revision int64
}

func (c *claim) Acquire(ctx context.Context) (driver.Grant, error) {
	seen, err := c.join(ctx)
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		seen, err = c.join(ctx)
	}
	if err == nil && seen.ahead != "" {
		if !c.request.Wait {
			return driver.Grant{}, driver.ErrBusy
		}
		err = c.awaitTurn(ctx, seen)
	}
	if err != nil {
		return driver.Grant{}, err
	}
	return driver.Grant{Sequence: c.revision, Lease: c.lease.ttl, Confirmed: c.confirmed}, nil
}

// join creates the key and reads the one before it in one transaction.
func (c *claim) join(ctx context.Context) (view, error) {
	err := c.send(ctx, c.limit(), func(ctx context.Context, client *clientv3.Client) (err error) {
		c.lease, err = c.leases.get(ctx, client, c.request.Lease, c.lease)
		return err
	})
	if err != nil {
		return view{}, err
	}
	c.sent, c.confirmed = true, c.lease.granted
	// Cancelling would leave it unknown whether the key was made.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.limit())
	defer cancel()
	reply, err := c.writes.Do(ctx, write{c.queue, absent(c.void), ops(c.newest(), clientv3.OpPut(c.own, "", clientv3.WithLease(c.lease.id)))})
	if err != nil {
		c.sent = !refused(err)
		return view{}, err
	}
	c.revision = reply.revision
	return viewOf(reply.Responses[0], reply.revision), nil
}

// awaitTurn returns when no key of the name is older than this one. It keeps
// its place through failures for as long as the lease could.
func (c *claim) awaitTurn(ctx context.Context, seen view) error {
	for seen.ahead != "" {
		next, err := c.awaitChange(ctx, seen)
		switch {
		case err == nil:
			seen = next
		case errors.Is(err, driver.ErrLost), ctx.Err() != nil, c.life.Err() != nil, time.Since(c.confirmed) > c.lease.ttl:
			return err
		default:
			time.Sleep(retryPause)
		}
	}
	return nil
}

// awaitChange waits until the key ahead is no longer the one that was seen.
func (c *claim) awaitChange(ctx context.Context, seen view) (view, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.life, cancel)()
	deletions, since, err := c.watch(ctx, cancel, seen.ahead)
	if err != nil {
		return view{}, err
	}
	if since > seen.revision {
		if now, err := c.look(ctx); err != nil || now.ahead != seen.ahead {
			return now, err
		}
	}
	for {
		select {
		case <-deletions: // or the end of the watch, for whatever reason
			return c.look(ctx)
		case <-time.After(time.Until(c.confirmed.Add(c.lease.ttl / 3))):
			if err := c.keepAlive(ctx); err != nil {
				return view{}, err
			}
		}
	}
}

// watch reports the deletions of key after the revision that it returns. It starts
// from the present, because etcd serves a watch of the past only every 100 ms.
func (c *claim) watch(ctx context.Context, cancel context.CancelFunc, key string) (clientv3.WatchChan, int64, error) {
	client, err := c.connection.open(ctx)
	if err != nil {
		return nil, 0, err
	}
	defer time.AfterFunc(c.limit(), cancel).Stop()
	deletions := client.Watch(clientv3.WithRequireLeader(ctx), key, clientv3.WithFilterPut(), clientv3.WithCreatedNotify())
	created := <-deletions
	if !created.Created || created.Err() != nil {
		return nil, 0, errors.Join(errors.New("etcd did not start a watch"), created.Err())
	}
	return deletions, created.Header.Revision, nil
}

// look reads the queue through the leader, and fails with ErrLost if the claim is not in it.
func (c *claim) look(ctx context.Context) (view, error) {
	reply, err := c.commit(ctx, c.limit(), c.present(), ops(c.newest(clientv3.WithMaxCreateRev(c.revision-1))), nil)
	if err != nil {
		return view{}, err
	}
	if !reply.Succeeded {
		return view{}, fmt.Errorf("%w: its key is gone", driver.ErrLost)
	}
	return viewOf(reply.Responses[0], reply.Header.Revision), nil
}

// present tells this claim's key from a later one with the same id.
func (c *claim) present() clientv3.Cmp {
	return clientv3.Compare(clientv3.CreateRevision(c.own), "=", c.revision)
}

func (c *claim) newest(options ...clientv3.OpOption) clientv3.Op {
	return clientv3.OpGet(c.queue, append(clientv3.WithLastCreate(), options...)...)
}

func viewOf(newest *etcdserverpb.ResponseOp, revision int64) view {
	seen := view{revision: revision}
	if keys := newest.GetResponseRange().Kvs; len(keys) > 0 {
		seen.ahead = string(keys[0].Key)
	}
	return seen
}

// Renew looks as well, since a deposed leader still renews leases, and a key can go before its lease.
func (c *claim) Renew(ctx context.Context) error {
	if err := c.keepAlive(ctx); err != nil {
		return err
	}
	_, err := c.look(ctx)
	return err
}

func (c *claim) keepAlive(ctx context.Context) error {
	sent := time.Now()
	err := c.send(ctx, c.limit(), func(ctx context.Context, client *clientv3.Client) error {
		return c.lease.keepAlive(ctx, client, sent)
	})
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return fmt.Errorf("%w: its lease has expired", driver.ErrLost)
	}
	if err == nil {
		c.confirmed = sent
	}
	return err
}

// Release never gives up on an unreachable store, because other claims may keep the lease alive.
func (c *claim) Release(ctx context.Context) error {
	if !c.sent {
		return nil
	}
	if c.revision == 0 {
		return c.send(ctx, requestLimit, c.annul)
	}
	reply, err := c.writes.Do(ctx, write{c.queue, c.present(), ops(clientv3.OpDelete(c.own))})
	if err != nil {
		return err
	}
	c.sent = false
	c.ids.giveBack(c.id)
	if !reply.Succeeded {
		return driver.ErrLost
	}
	return nil
}

// annul undoes a creation that was never answered, and may be still on its way.
func (c *claim) annul(ctx context.Context, client *clientv3.Client) error {
	_, err := client.Txn(ctx).Then(clientv3.OpPut(c.void, "", clientv3.WithLease(c.lease.id)), clientv3.OpDelete(c.own)).Commit()
	if errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return nil
	}
	return err
}

// limit bounds one request, so that a silent store is noticed within about a lease.
func (c *claim) limit() time.Duration { return min(max(c.request.Lease, time.Second), requestLimit) }
