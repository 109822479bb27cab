// Package etcdlock is lockkit's etcd back end.
//
// A claim is a leased key that watches the one created before it, and the
// revision of its creation is its token. Leases are rounded up to whole
// seconds. docs/lockkit-etcd.md has the stored layout.
package etcdlock

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/internal/batch"
)

// DefaultPrefix is where locks live unless Options name another place.
const DefaultPrefix = "/lockkit"

// requestLimit bounds every request, since etcd's client would wait for a connection for ever.
const requestLimit = 5 * time.Second

// Options say where locks live. The zero value is ready to use.
type Options struct {
	// Prefix, and a slash, start every key. Clients exclude each other only under the same prefix.
	Prefix string
}

type store struct {
	prefix     string
	connection *connection
	leases     leases
	ids        ids
	writes     *batch.Lane[write, outcome]

	life context.Context // ends with Close
	end  context.CancelFunc
}

// New returns a driver on a client that the caller keeps, and closes.
func New(client *clientv3.Client, options Options) driver.Driver {
	return newStore(borrow(client), options)
}

func newStore(c *connection, options Options) *store {
	s := &store{prefix: strings.TrimRight(cmp.Or(options.Prefix, DefaultPrefix), "/"), connection: c, leases: newLeases()}
	s.life, s.end = context.WithCancel(context.Background())
	s.writes = s.newWriteLane()
	return s
}

// key escapes the name, so that no name's keys lie under another's.
func (s *store) key(kind, name string) string {
	return s.prefix + "/" + kind + "/" + url.PathEscape(name)
}

func (s *store) Claim(request driver.Request) driver.Claim {
	id, queue := s.ids.take(), s.key("locks", request.Name)+"/"
	return &claim{store: s, request: request, id: id, queue: queue, own: queue + id, void: s.key("void", id)}
}

func (s *store) Guarantees() driver.Guarantees {
	return driver.Guarantees{Queue: true, LeasePerCall: true, SurvivesReconnect: true}
}

// Ping sends a write that never applies, which needs a quorum, the permission and free space.
func (s *store) Ping(ctx context.Context) error {
	key := s.key("void", "ping")
	_, err := s.commit(ctx, requestLimit, clientv3.Compare(clientv3.Version(key), "<", 0), ops(clientv3.OpPut(key, "")), nil)
	return err
}

func (s *store) Mark(ctx context.Context, name string, floor int64) (int64, error) {
	key := s.key("marks", name)
	put := ops(clientv3.OpPut(key, markText(floor)))
	raise := clientv3.OpTxn([]clientv3.Cmp{clientv3.Compare(clientv3.Value(key), "<", markText(floor))}, put, nil)
	if floor <= 0 {
		put = nil
	}
	reply, err := s.commit(ctx, requestLimit, absent(key), put, ops(raise, clientv3.OpGet(key)))
	if err != nil || reply.Succeeded {
		return max(floor, 0), err
	}
	return strconv.ParseInt(string(reply.Responses[1].GetResponseRange().Kvs[0].Value), 10, 64)
}

// markText is padded because etcd compares values as text.
func markText(mark int64) string { return fmt.Sprintf("%016d", mark) }

func (s *store) Close() error {
	s.end()
	s.writes.Close()
	s.writes.Wait()
	return s.connection.close()
}

// send runs requests that end with ctx, with Close, or after limit.
func (s *store) send(ctx context.Context, limit time.Duration, requests func(context.Context, *clientv3.Client) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	client, err := s.connection.open(ctx)
	if err != nil {
		return err
	}
	// A member that is cut off from its leader then refuses at once.
	return requests(clientv3.WithRequireLeader(ctx), client)
}

func (s *store) commit(ctx context.Context, limit time.Duration, condition clientv3.Cmp, then, otherwise []clientv3.Op) (reply *clientv3.TxnResponse, err error) {
	err = s.send(ctx, limit, func(ctx context.Context, client *clientv3.Client) error {
		reply, err = client.Txn(ctx).If(condition).Then(then...).Else(otherwise...).Commit()
		return err
	})
	return reply, err
}

func absent(key string) clientv3.Cmp { return clientv3.Compare(clientv3.CreateRevision(key), "=", 0) }

func ops(list ...clientv3.Op) []clientv3.Op { return list }
