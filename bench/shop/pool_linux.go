package main

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// pool is connections that Go's own poller does not watch.
type pool struct {
	poller  int
	sockets []socket
	idle    [][]int32 // for each address, indexes into sockets
	busy    int

	events  [batch]unix.EpollEvent
	scratch [4096]byte
}

type socket struct {
	fd, address int
	sentAt      time.Time
	reply       []byte // as much as has arrived
}

func openPool(ctx context.Context, addresses []string, connections int) (*pool, error) {
	poller, err := unix.EpollCreate1(unix.EPOLL_CLOEXEC)
	if err != nil {
		return nil, err
	}
	p := &pool{poller: poller, idle: make([][]int32, len(addresses))}
	for i := range int32(connections) {
		address := int(i) % len(addresses)
		fd, err := dialDetached(ctx, addresses[address])
		if err == nil {
			p.sockets, p.idle[address] = append(p.sockets, socket{fd: fd, address: address}), append(p.idle[address], i)
			err = unix.EpollCtl(poller, unix.EPOLL_CTL_ADD, fd, &unix.EpollEvent{Events: unix.EPOLLIN | unix.EPOLLET, Fd: i})
		}
		if err != nil {
			p.close()
			return nil, err
		}
	}
	return p, nil
}

func dialDetached(ctx context.Context, address string) (fd int, err error) {
	c, err := dial(ctx, address, time.Now().Add(time.Minute))
	if err != nil {
		return 0, err
	}
	defer c.Close()
	// The shop soon hangs up on a connection that has never been used.
	if err := c.exchange(request{method: http.MethodGet, path: "/healthz"}, http.StatusOK); err != nil {
		return 0, err
	}
	raw, err := c.Conn.(syscall.Conn).SyscallConn()
	if err != nil {
		return 0, err
	}
	closed := raw.Control(func(original uintptr) { fd, err = unix.FcntlInt(original, unix.F_DUPFD_CLOEXEC, 0) })
	return fd, errors.Join(closed, err)
}

// send does as gateways do: it gives the addresses turns, and picks the idle connection that was used last. There must be one.
func (p *pool) send(turn int, r request, now time.Time) error {
	for len(p.idle[turn%len(p.idle)]) == 0 {
		turn++
	}
	idle := p.idle[turn%len(p.idle)]
	s := &p.sockets[idle[len(idle)-1]]
	p.idle[s.address], s.sentAt = idle[:len(idle)-1], now
	p.busy++
	_, err := unix.Write(s.fd, r.appendTo(p.scratch[:0]))
	return err
}

// receive hands over the replies that are complete, without waiting, and returns how many connections had something to read.
func (p *pool) receive(answered func(reply []byte, sentAt time.Time) error) (int, error) {
	ready, err := unix.EpollWait(p.poller, p.events[:], 0)
	if err != nil {
		return 0, err
	}
	for _, event := range p.events[:ready] {
		s := &p.sockets[event.Fd]
		n, err := unix.Read(s.fd, p.scratch[:])
		if n <= 0 {
			return 0, errors.Join(errors.New("a connection was closed"), err)
		}
		if s.reply = append(s.reply, p.scratch[:n]...); !bytes.HasSuffix(s.reply, []byte("}\n")) { // every body is one line of JSON
			continue
		}
		if err := answered(s.reply, s.sentAt); err != nil {
			return 0, err
		}
		p.idle[s.address], s.reply = append(p.idle[s.address], event.Fd), s.reply[:0]
		p.busy--
	}
	return ready, nil
}

func (p *pool) close() {
	for _, s := range p.sockets {
		_ = unix.Close(s.fd)
	}
	_ = unix.Close(p.poller)
}
