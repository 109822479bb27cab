// Package faultproxy is a loopback TCP proxy that breaks connections on demand.
//
// It knows no protocol: a request is whatever one read from the client returns,
// which on loopback is one write of the client's.
package faultproxy

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// A Proxy forwards connections to one target. It is safe for concurrent use.
type Proxy struct {
	target   string
	listener net.Listener
	workers  sync.WaitGroup
	requests atomic.Int64
	patience atomic.Int64 // a time.Duration

	mu       sync.Mutex
	faults   faults
	traps    []trap
	replacer func([]byte) []byte
	links    context.Context // the parent of every open connection
	cutLinks context.CancelFunc
	closed   bool
}

// faults are those that last until Heal.
type faults struct {
	refusing     bool
	silence      chan struct{} // non-nil while silent; closed by Heal
	latency      time.Duration
	slowMatch    []byte
	slowDuration time.Duration
}

// A trap waits for one request.
type trap struct {
	match   []byte
	deliver bool
	sprung  chan struct{}
}

// New starts a proxy in front of target, a host and port.
func New(target string) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("start a proxy to %s: %w", target, err)
	}
	p := &Proxy{target: target, listener: listener}
	p.links, p.cutLinks = context.WithCancel(context.Background())
	p.workers.Go(p.accept)
	return p, nil
}

// Addr is the host and port that clients connect to.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Requests is the number of requests that clients have sent so far.
func (p *Proxy) Requests() int64 { return p.requests.Load() }

// Close cuts every connection and returns when the proxy has stopped.
func (p *Proxy) Close() {
	p.mu.Lock()
	p.closed = true
	p.cutLinks()
	p.mu.Unlock()
	_ = p.listener.Close()
	p.workers.Wait()
}

// Cut closes the open connections. New ones are served.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cutLinks()
	p.links, p.cutLinks = context.WithCancel(context.Background())
}

// Refuse closes the open connections, and each new one at once, until Heal.
func (p *Proxy) Refuse() {
	p.mu.Lock()
	p.faults.refusing = true
	p.mu.Unlock()
	p.Cut()
}

// Silence passes nothing on, not even a hang-up, until Heal. As after a real
// partition, what was sent meanwhile then arrives late; Cut first to lose it.
func (p *Proxy) Silence() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.faults.silence == nil {
		p.faults.silence = make(chan struct{})
	}
}

// Delay adds latency to each direction until Heal, without limiting throughput.
func (p *Proxy) Delay(latency time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults.latency = latency
}

// DelayRequests holds back every request that contains match, until Heal.
func (p *Proxy) DelayRequests(match string, delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults.slowMatch, p.faults.slowDuration = []byte(match), delay
}

// DropReply delivers the next request that contains match ("" matches any), lets the server
// finish it, and cuts that connection in place of its reply. The channel is closed when it has.
func (p *Proxy) DropReply(match string) <-chan struct{} { return p.setTrap(match, true) }

// DropRequest is DropReply for a request that never reaches the server.
func (p *Proxy) DropRequest(match string) <-chan struct{} { return p.setTrap(match, false) }

// Heal ends every fault, and forgets the drops that have not found their request.
func (p *Proxy) Heal() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.faults.silence != nil {
		close(p.faults.silence)
	}
	p.faults, p.traps = faults{}, nil
}

// Replace rewrites text in all requests, for protocols in which a client names
// an address that would lead the server around the proxies.
func (p *Proxy) Replace(text, with string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.replacer = func(request []byte) []byte { return bytes.ReplaceAll(request, []byte(text), []byte(with)) }
}

// AwaitTarget has each connection wait that long for the target to listen. It is
// for clients that would try again after a refusal, but not after a hang-up.
func (p *Proxy) AwaitTarget(patience time.Duration) { p.patience.Store(int64(patience)) }

func (p *Proxy) setTrap(match string, deliver bool) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	sprung := make(chan struct{})
	p.traps = append(p.traps, trap{match: []byte(match), deliver: deliver, sprung: sprung})
	return sprung
}

func (p *Proxy) currentFaults() faults {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.faults
}

// inspect counts a request and decides its fate.
func (p *Proxy) inspect(request []byte) packet {
	p.requests.Add(1)
	p.mu.Lock()
	defer p.mu.Unlock()
	out := packet{data: request, due: time.Now().Add(p.faults.latency)}
	if p.replacer != nil {
		out.data = p.replacer(request)
	}
	if bytes.Contains(request, p.faults.slowMatch) {
		out.due = out.due.Add(p.faults.slowDuration)
	}
	if i := slices.IndexFunc(p.traps, func(t trap) bool { return bytes.Contains(request, t.match) }); i >= 0 {
		out.trap = new(p.traps[i])
		p.traps = slices.Delete(p.traps, i, i+1)
	}
	return out
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.mu.Lock()
		if p.faults.refusing || p.closed {
			_ = client.Close()
		} else {
			ctx := p.links
			p.workers.Go(func() { p.serve(ctx, client) })
		}
		p.mu.Unlock()
	}
}
