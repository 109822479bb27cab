package zklock

import (
	"context"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"
)

const (
	// reconnectPatience is how long a call with no place to lose waits for a connection that is known to fail.
	reconnectPatience = 500 * time.Millisecond
	// connectLimit is how long it waits for one that has not failed yet.
	connectLimit  = 3 * time.Second
	statePollTime = 5 * time.Millisecond
)

// errStranded means that the connection broke just before a request was sent.
// zk.Conn keeps such a request, however long the outage lasts, and runs it afterwards.
var errStranded = fmt.Errorf("%w: the connection broke before the request was sent", zk.ErrNoServer)

// A client adds contexts, and what is known of the session, to a zk.Conn.
type client struct {
	conn      *zk.Conn
	transport *transport // nil if the connection is the caller's

	writes       *writeLane
	lastSession  atomic.Pointer[session]
	spareWatches spareWatches

	mu     sync.RWMutex // keeps calls from beginning while Close waits for them
	calls  sync.WaitGroup
	closed chan struct{}
}

type session struct {
	id      int64
	timeout time.Duration // as negotiated
	lease   time.Duration // how long the session is sure to last after a committed request
}

func newClient(conn *zk.Conn, t *transport) *client {
	return &client{conn: conn, transport: t, writes: newWriteLane(conn), closed: make(chan struct{})}
}

// Close cannot wait for requests on the caller's connection: nothing but closing it ends them.
func (c *client) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.isClosed() {
		return nil
	}
	close(c.closed)
	c.writes.Close()
	if c.transport != nil {
		c.transport.close(c.conn)
		c.calls.Wait()
		c.writes.Wait()
	}
	return nil
}

func (c *client) isClosed() bool {
	select {
	case <-c.closed:
		return true
	default:
		return false
	}
}

// awaitSession returns once requests can be sent. Sending without a session
// would queue them in the connection, to run long after their callers had left.
func (c *client) awaitSession(ctx context.Context, patience time.Duration) (*session, error) {
	for began := time.Now(); ; time.Sleep(statePollTime) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if c.isClosed() {
			return nil, zk.ErrClosing
		}
		if c.conn.State() == zk.StateHasSession {
			if known := c.lastSession.Load(); known != nil && known.id == c.conn.SessionID() {
				return known, nil
			}
			if s, err := c.call(ctx, c.meetSession); !interrupted(err) {
				return s, err
			}
		}
		waited := time.Since(began)
		if cause := c.transport.trouble(); cause != nil && waited > patience {
			return nil, fmt.Errorf("%w: %w", zk.ErrNoServer, cause)
		}
		if waited > max(patience, connectLimit) {
			return nil, zk.ErrNoServer
		}
	}
}

// meetSession learns the terms of a new session.
func (c *client) meetSession() (*session, error) {
	if err := c.transport.authenticate(c.conn); err != nil {
		return nil, err
	}
	s := &session{id: c.conn.SessionID()}
	members, _, err := c.conn.Get("/zookeeper/config")
	if interrupted(err) {
		return nil, err
	}
	standalone := err == nil && len(members) == 0

	// The server may grant less than was asked for, and zk.Conn has no accessor for what it did grant.
	granted := reflect.ValueOf(c.conn).Elem().FieldByName("sessionTimeoutMs")
	if !granted.CanInt() {
		return nil, errors.New("this version of go-zookeeper/zk does not reveal the session timeout")
	}
	s.timeout = time.Duration(granted.Int()) * time.Millisecond

	// Only the leader expires sessions, and a follower reports the live ones to it
	// every half tick. With a ping every third of the timeout, and a timeout of at
	// least two ticks, the leader's last news can be half a timeout old.
	if s.lease = s.timeout / 2; standalone {
		s.lease = s.timeout
	}
	c.lastSession.Store(s)
	return s, nil
}

// interrupted reports whether a request failed along with its connection, and so may have run, or may yet.
func interrupted(err error) bool {
	_, failedWrite := errors.AsType[*net.OpError](err)
	return failedWrite || slices.Contains([]error{errStranded, zk.ErrConnectionClosed, zk.ErrNoServer, zk.ErrSessionExpired, zk.ErrSessionMoved}, err)
}

// A future is the outcome of requests that run on a goroutine of their own, since zk.Conn takes no context.
type future[T any] struct {
	done   chan struct{}
	closed <-chan struct{}
	outage <-chan struct{}
	value  T
	err    error
}

func (c *client) begin[T any](requests func() (T, error)) *future[T] {
	f := &future[T]{done: make(chan struct{}), closed: c.closed, outage: c.transport.nextOutage()}
	c.mu.RLock()
	defer c.mu.RUnlock()
	if !c.isClosed() {
		c.calls.Go(func() {
			defer close(f.done)
			f.value, f.err = requests()
		})
	}
	return f
}

func (f *future[T]) await(ctx context.Context) (none T, _ error) {
	select {
	case <-f.done:
		return f.value, f.err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-f.closed:
		return none, zk.ErrClosing
	case <-f.outage:
	}
	select {
	case <-f.done: // before the outage, or since it ended
		return f.value, f.err
	default:
		return none, errStranded
	}
}

func (c *client) call[T any](ctx context.Context, requests func() (T, error)) (T, error) {
	return c.begin(requests).await(ctx)
}

func (c *client) do(ctx context.Context, requests func() error) error {
	_, err := c.call(ctx, func() (struct{}, error) { return struct{}{}, requests() })
	return err
}
