// Package redislock keeps lockkit's locks in Redis: on one server, a Sentinel
// group or a Cluster with New, and on independent servers with NewRedlock.
//
// Its keys and channels start with "lockkit:". The server must not evict keys.
package redislock

import (
	"context"
	"crypto/rand"
	"strconv"
	"sync/atomic"

	"github.com/redis/go-redis/v9"

	"github.com/seckill/seckill/lockkit/driver"
)

// An Option configures New or NewRedlock.
type Option func(*config)

type config struct {
	acks       int
	ownClients bool
}

const discoverAcks = -1

// WithReplicas sets how many replicas must acknowledge each grant and renewal.
// By default it is as many as make a majority with the primary, of the most that
// the primary has been seen to have. Zero waits for none.
func WithReplicas(acknowledging int) Option {
	return func(c *config) { c.acks = max(acknowledging, 0) }
}

// OwnClients makes the driver close its Redis clients when it is closed.
func OwnClients() Option {
	return func(c *config) { c.ownClients = true }
}

func configure(options []Option) config {
	c := config{acks: discoverAcks}
	for _, option := range options {
		option(&c)
	}
	return c
}

// owners makes ids that no other claim has. The part before the dot names the driver's channel.
type owners struct {
	id    string
	count atomic.Uint64
}

func newOwners() *owners { return &owners{id: rand.Text()} }

func (o *owners) next() string { return o.id + "." + strconv.FormatUint(o.count.Add(1), 36) }

// A Driver queues claims in one Redis deployment, and hands the lock from each to the next.
type Driver struct {
	store  *store
	owners *owners
	inbox  *inbox
}

// New returns a driver on a *redis.Client, which may be a failover client, or a *redis.ClusterClient.
func New(client redis.UniversalClient, options ...Option) *Driver {
	d := &Driver{store: newStore(client, configure(options)), owners: newOwners()}
	d.inbox = &inbox{store: d.store, channel: "lockkit:" + d.owners.id, waiters: map[string]chan notice{}}
	return d
}

// Claim implements driver.Driver.
func (d *Driver) Claim(request driver.Request) driver.Claim {
	c := &claim{request: request, inbox: d.inbox, keys: keysOf(request.Name), owner: d.owners.next()}
	c.lane = d.store.laneOf(&c.keys)
	return c
}

// Mark implements driver.Driver.
func (d *Driver) Mark(ctx context.Context, name string, floor int64) (int64, error) {
	k := keysOf(name)
	r := d.store.laneOf(&k).do(ctx, command{op: opMark, keys: &k, number: floor})
	return r.value, r.err
}

// Ping implements driver.Driver.
func (d *Driver) Ping(ctx context.Context) error { return d.store.ping(ctx) }

// Guarantees implements driver.Driver.
func (*Driver) Guarantees() driver.Guarantees {
	return driver.Guarantees{Queue: true, LeasePerCall: true, SurvivesReconnect: true, TokensSurviveDataLoss: true}
}

// Close implements driver.Driver.
func (d *Driver) Close() error {
	d.inbox.shut()
	defer d.inbox.listener.Wait()
	return d.store.close()
}
