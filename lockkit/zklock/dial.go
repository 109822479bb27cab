package zklock

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-zookeeper/zk"

	"github.com/seckill/seckill/internal/sleep"
	"github.com/seckill/seckill/lockkit/driver"
)

// A Config says how Dial reaches ZooKeeper.
type Config struct {
	Options
	// Servers are host:port pairs. Names are resolved anew for each connection.
	Servers []string
	// SessionTimeout is how long a crashed holder keeps its locks, if the server allows it.
	SessionTimeout time.Duration
	// User and Password are digest credentials. With them, nodes are private to that user unless ACL is set.
	User, Password string
	TLS            *tls.Config
}

// Dial returns a driver with a connection of its own, which it makes and remakes in the background.
func Dial(config Config) (driver.Driver, error) {
	if err := checkRoot(config.Root); err != nil {
		return nil, err
	}
	t := &transport{config: config, outage: make(chan struct{})}
	t.dialing, t.stopDialing = context.WithCancel(context.Background())
	conn, events, err := zk.Connect(config.Servers, config.SessionTimeout,
		zk.WithHostProvider(t), zk.WithDialer(t.dial), zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		t.stopDialing()
		return nil, err
	}
	t.events = events
	if config.User != "" && config.ACL == nil {
		config.ACL = zk.DigestACL(zk.PermAll, config.User, config.Password)
	}
	return newStore(newClient(conn, t), config.Options), nil
}

// A transport makes the sockets of a zk.Conn. It is also its zk.HostProvider, in
// order to replace the fixed second that zk.Conn sleeps before it tries a server again.
type transport struct {
	config        Config
	events        <-chan zk.Event // closed when the zk.Conn has stopped
	authenticated atomic.Bool
	dialing       context.Context
	stopDialing   context.CancelFunc

	servers  []string
	next     int
	attempts int // since the last session

	mu      sync.Mutex
	socket  net.Conn
	failure error         // of the latest attempt
	outage  chan struct{} // closed while there is a failure
}

func (t *transport) Init(servers []string) error { t.servers = servers; return nil }

func (t *transport) Len() int { return len(t.servers) }

// Next admits to having tried every server only after close, which is how zk.Conn comes to notice it.
func (t *transport) Next() (server string, exhausted bool) {
	t.next = (t.next + 1) % len(t.servers)
	return t.servers[t.next], t.dialing.Err() != nil
}

func (t *transport) Connected() { t.attempts = 0 }

func (t *transport) dial(network, address string, _ time.Duration) (net.Conn, error) {
	t.replaceSocket(nil) // zk.Conn forgets to close the one on which it hears of an expiry
	pause := min(time.Duration(t.attempts/len(t.servers))*20*time.Millisecond, 200*time.Millisecond)
	t.attempts++
	sleep.For(t.dialing, pause+rand.N(pause+1))

	// A server that is slow to answer must leave time to try another within the session.
	limit := min(max(t.config.SessionTimeout/3, time.Second), connectLimit)
	dialer := &net.Dialer{Timeout: limit}
	dial := dialer.DialContext
	if t.config.TLS != nil {
		dial = (&tls.Dialer{NetDialer: dialer, Config: t.config.TLS}).DialContext
	}
	conn, err := dial(t.dialing, network, address)
	if err != nil {
		t.setTrouble(err)
		return nil, err
	}
	t.replaceSocket(conn)
	return &socket{Conn: conn, transport: t, reader: bufio.NewReader(conn), handshakeEnds: time.Now().Add(limit)}, nil
}

func (t *transport) replaceSocket(conn net.Conn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.socket != nil {
		_ = t.socket.Close()
	}
	t.socket = conn
}

func (t *transport) setTrouble(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case t.failure == nil && err != nil:
		close(t.outage)
	case t.failure != nil && err == nil:
		t.outage = make(chan struct{})
	}
	t.failure = err
}

// nextOutage is closed once an attempt to connect has failed. A connection
// of the caller's needs none: it fails its unsent requests by itself.
func (t *transport) nextOutage() <-chan struct{} {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.outage
}

// trouble says why there is no session, if that is known.
func (t *transport) trouble() error {
	if t == nil {
		return nil
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failure
}

// authenticate presents the credentials once. zk.Conn repeats them on each new socket.
func (t *transport) authenticate(conn *zk.Conn) error {
	if t == nil || t.config.User == "" || t.authenticated.Load() {
		return nil
	}
	if err := conn.AddAuth("digest", []byte(t.config.User+":"+t.config.Password)); err != nil {
		return err
	}
	t.authenticated.Store(true)
	return nil
}

func (t *transport) close(conn *zk.Conn) {
	t.stopDialing()
	conn.Close()
	t.replaceSocket(nil)
	for range t.events { // until the connection's goroutines have ended
	}
}

// longestAnswer is several times the length of the answer to a greeting.
const longestAnswer = 256

// A socket mends the handshake of a zk.Conn.
type socket struct {
	net.Conn
	transport     *transport
	reader        *bufio.Reader
	handshakeEnds time.Time
	greeted       bool
	answered      bool
}

// Write blanks the greeting's claim to have seen a certain transaction, for which
// a server that came back empty would hang up for ever; now it reports the session
// expired. The claim guards against stale reads, and no stale read can grant a lock.
func (s *socket) Write(packet []byte) (int, error) {
	if !s.greeted {
		s.greeted = true
		const lastZxidAt = 8 // after the length and the protocol version
		clear(packet[lastZxidAt : lastZxidAt+8])
	}
	return s.Conn.Write(packet)
}

// Read bounds the wait for the greeting's answer, which zk.Conn lets last almost seven sessions.
func (s *socket) Read(buffer []byte) (int, error) {
	if !s.answered {
		if err := s.awaitAnswer(); err != nil {
			s.transport.setTrouble(fmt.Errorf("%s gave no session (it has no quorum, differs on TLS, or is not ZooKeeper): %w", s.RemoteAddr(), err))
			return 0, err
		}
		s.answered = true
		s.transport.setTrouble(nil) // before zk.Conn shows a session, and requests begin
	}
	return s.reader.Read(buffer)
}

func (s *socket) awaitAnswer() error {
	if err := s.SetReadDeadline(s.handshakeEnds); err != nil {
		return err
	}
	// zk.Conn would allocate whatever length another kind of server seems to announce, and wait for it.
	header, err := s.reader.Peek(4)
	if err != nil {
		return err
	}
	length := binary.BigEndian.Uint32(header)
	if length > longestAnswer {
		return errors.New("its answer is in another protocol")
	}
	_, err = s.reader.Peek(len(header) + int(length))
	return err
}
