package main

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/bench/compare"
)

// crowdConnections are more than the queues of three instances hold, so that they must refuse.
const crowdConnections = 12_000

// crowd is what a run at a fixed rate saw after its warm-up, apart from sold, which counts all of it.
type crowd struct {
	served, shed compare.Sample
	sold         int
}

// pool is the idle connections to each instance.
type pool [][]*connection

// take does as gateways do: it gives the instances turns, and picks the connection that was used last. There must be one.
func (p pool) take(turn int) (instance int, c *connection) {
	for instance = turn % len(p); len(p[instance]) == 0; {
		instance = (instance + 1) % len(p)
	}
	last := len(p[instance]) - 1
	c, p[instance] = p[instance][last], p[instance][:last]
	return instance, c
}

func (p pool) put(instance int, c *connection) { p[instance] = append(p[instance], c) }

// sendAtRate waits for no answer while it has an idle connection. Latency counts from when a request was sent.
func sendAtRate(ctx context.Context, addresses []string, load traffic, rate float64, duration time.Duration) (crowd, error) {
	idle := make(pool, len(addresses))
	for i := range crowdConnections {
		c, err := dial(ctx, addresses[i%len(addresses)], time.Now().Add(2*duration+time.Minute))
		if err != nil {
			return crowd{}, err
		}
		defer c.Close()
		// The shop soon hangs up on a connection that has never been used.
		if err := c.exchange(request{method: http.MethodGet, path: "/healthz"}, http.StatusOK); err != nil {
			return crowd{}, err
		}
		idle.put(i%len(addresses), c)
	}
	var (
		start     = time.Now()
		warm, end = start.Add(duration / 4), start.Add(duration/4 + duration)

		mu        sync.Mutex // guards idle too
		latencies = map[error][]time.Duration{}
		sold      int
	)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(crowdConnections)
	for n := 0; n < load.limit && time.Now().Before(end) && ctx.Err() == nil; n++ {
		time.Sleep(time.Until(start.Add(time.Duration(float64(n) / rate * float64(time.Second)))))
		group.Go(func() error {
			mu.Lock()
			instance, c := idle.take(n)
			mu.Unlock()

			sent := time.Now()
			err := c.exchange(load.next(n), load.status)
			now := time.Now()

			mu.Lock()
			defer mu.Unlock()
			idle.put(instance, c)
			if now.After(warm) && now.Before(end) {
				latencies[err] = append(latencies[err], now.Sub(sent))
			}
			if err == nil {
				sold++
			} else if !errors.Is(err, errBusy) {
				return err
			}
			return nil
		})
	}
	took := min(time.Since(warm), duration)
	err := group.Wait()
	return crowd{compare.NewSample(latencies[nil], took), compare.NewSample(latencies[errBusy], took), sold}, err
}
