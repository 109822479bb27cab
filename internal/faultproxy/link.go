package faultproxy

import (
	"bytes"
	"context"
	"net"
	"sync/atomic"
	"time"

	"github.com/seckill/seckill/internal/sleep"
)

// A packet is one read, on its way to the other side.
type packet struct {
	data []byte
	due  time.Time
	trap *trap // set if the connection is to be cut in place of this packet, or of its reply
}

const (
	packetSize      = 32 << 10
	packetsInFlight = 256
	redialPause     = 10 * time.Millisecond
)

// A link is a client's connection joined to the server's.
type link struct {
	proxy    *Proxy
	server   *net.TCPConn
	cut      context.CancelFunc
	awaiting atomic.Pointer[trap] // its request was delivered, and its reply is to be dropped
}

func (p *Proxy) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	if !p.awaitSound(ctx) {
		return
	}
	server, err := p.dial(ctx)
	if err != nil {
		return
	}
	defer server.Close()

	ctx, cut := context.WithCancel(ctx)
	defer cut()
	l := &link{proxy: p, server: server, cut: cut}
	requests, replies := make(chan packet, packetsInFlight), make(chan packet, packetsInFlight)
	p.workers.Go(func() { receive(ctx, client, requests, p.inspect) })
	p.workers.Go(func() { receive(ctx, server, replies, l.inspectReply) })
	p.workers.Go(func() { l.deliver(ctx, requests, server) })
	p.workers.Go(func() { l.deliver(ctx, replies, client) })
	<-ctx.Done()
}

func (p *Proxy) dial(ctx context.Context) (*net.TCPConn, error) {
	deadline := time.Now().Add(time.Duration(p.patience.Load()))
	for {
		server, err := new(net.Dialer).DialContext(ctx, "tcp", p.target)
		if err == nil {
			return server.(*net.TCPConn), nil
		}
		if time.Now().After(deadline) || !sleep.For(ctx, redialPause) {
			return nil, err
		}
	}
}

func (l *link) inspectReply(reply []byte) packet {
	out := packet{data: reply, due: time.Now().Add(l.proxy.currentFaults().latency)}
	if awaited := l.awaiting.Swap(nil); awaited != nil {
		out.trap = &trap{sprung: awaited.sprung}
	}
	return out
}

func receive(ctx context.Context, from net.Conn, queue chan<- packet, inspect func([]byte) packet) {
	defer close(queue)
	buffer := make([]byte, packetSize)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		select {
		case queue <- inspect(bytes.Clone(buffer[:n])):
		case <-ctx.Done():
			return
		}
	}
}

func (l *link) deliver(ctx context.Context, queue <-chan packet, to net.Conn) {
	defer l.cut()
	for next := range queue {
		if !sleep.Until(ctx, next.due) || !l.proxy.awaitSound(ctx) {
			return
		}
		if next.trap != nil {
			if !next.trap.deliver {
				if to != l.server {
					l.letServerFinish(queue)
				}
				close(next.trap.sprung)
				return
			}
			l.awaiting.CompareAndSwap(nil, next.trap)
		}
		if _, err := to.Write(next.data); err != nil {
			return
		}
	}
	l.proxy.awaitSound(ctx) // a hang-up does not cross a partition either
}

// letServerFinish discards replies until the server hangs up, which it does when it finds that
// no request follows. A reply's first packet does not show that the work is done.
func (l *link) letServerFinish(replies <-chan packet) {
	_ = l.server.CloseWrite() // if it fails, so does the read that fills replies
	for range replies {
	}
}

// awaitSound waits out a silence, and reports whether the connection is still wanted.
func (p *Proxy) awaitSound(ctx context.Context) bool {
	if silence := p.currentFaults().silence; silence != nil {
		select {
		case <-silence:
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
