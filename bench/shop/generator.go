package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/bench/compare"
)

// request is the nth request of a run.
type request struct {
	method, path, token, key, body string
}

func (r request) appendTo(buffer []byte) []byte {
	write := func(parts ...string) {
		for _, part := range parts {
			buffer = append(buffer, part...)
		}
	}
	write(r.method, " ", r.path, " HTTP/1.1\r\nHost: shop\r\nAuthorization: Bearer ", r.token)
	if r.key != "" {
		write("\r\nIdempotency-Key: ", r.key)
	}
	write("\r\nContent-Length: ", strconv.Itoa(len(r.body)), "\r\n\r\n", r.body)
	return buffer
}

// traffic is a closed loop: each connection sends its next request when the last has been answered.
type traffic struct {
	next   func(n int) request
	limit  int // the run ends early after this many; 0 is no limit
	status int // any other reply fails the run
}

// send returns what it measured after the warm-up, and how many requests were answered in all.
// It writes to sockets itself, because it shares the processors with what it
// measures, and an http.Client would cost as much as the server does.
func (t *trial) send(ctx context.Context, addresses []string, load traffic) (sample compare.Sample, answered int, err error) {
	var taken, done atomic.Int64
	warm := time.Now().Add(t.duration / 4)
	end := warm.Add(t.duration)
	latencies := make([][]time.Duration, t.connections)

	group, ctx := errgroup.WithContext(ctx)
	for i := range t.connections {
		group.Go(func() error {
			c, err := dial(ctx, addresses[i%len(addresses)], end.Add(time.Minute))
			if err != nil {
				return err
			}
			defer c.Close()
			for began := time.Now(); began.Before(end) && ctx.Err() == nil; {
				n := int(taken.Add(1)) - 1
				if load.limit > 0 && n >= load.limit {
					break
				}
				if err := c.exchange(load.next(n), load.status); err != nil {
					return err
				}
				done.Add(1)
				now := time.Now()
				if now.After(warm) {
					latencies[i] = append(latencies[i], now.Sub(began))
				}
				began = now
			}
			return ctx.Err()
		})
	}
	err = group.Wait()
	return compare.NewSample(slices.Concat(latencies...), time.Since(warm)), int(done.Load()), err
}

type connection struct {
	net.Conn
	replies *bufio.Reader
	buffer  []byte
	body    bytes.Buffer
}

func dial(ctx context.Context, address string, deadline time.Time) (*connection, error) {
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, replies: bufio.NewReader(conn)}, conn.SetDeadline(deadline)
}

func (c *connection) exchange(r request, status int) error {
	c.buffer = r.appendTo(c.buffer[:0])
	if _, err := c.Write(c.buffer); err != nil {
		return err
	}
	reply, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	c.body.Reset()
	if _, err := c.body.ReadFrom(reply.Body); err != nil || reply.StatusCode == status {
		return err
	}
	return fmt.Errorf("%s %s: %s %s", r.method, r.path, reply.Status, &c.body)
}
