package main

import (
	"context"
	"errors"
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

// sendAtRate waits for no answer while it has an idle connection. Of those it takes the one
// that was used last, as gateways do. Latency counts from when a request was sent.
func sendAtRate(ctx context.Context, addresses []string, load traffic, rate float64, duration time.Duration) (crowd, error) {
	idle := make([]*connection, crowdConnections)
	for i := range idle {
		c, err := dial(ctx, addresses[i%len(addresses)], time.Now().Add(2*duration+time.Minute))
		if err != nil {
			return crowd{}, err
		}
		defer c.Close()
		idle[i] = c
	}
	var (
		start     = time.Now()
		warm, end = start.Add(duration / 4), start.Add(duration/4 + duration)

		mu        sync.Mutex // guards idle too
		latencies = map[error][]time.Duration{}
		sold      int
	)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(len(idle))
	for n := 0; n < load.limit && time.Now().Before(end) && ctx.Err() == nil; n++ {
		time.Sleep(time.Until(start.Add(time.Duration(float64(n) / rate * float64(time.Second)))))
		group.Go(func() error {
			mu.Lock()
			c := idle[len(idle)-1]
			idle = idle[:len(idle)-1]
			mu.Unlock()

			sent := time.Now()
			err := c.exchange(load.next(n), load.status)
			now := time.Now()

			mu.Lock()
			defer mu.Unlock()
			idle = append(idle, c)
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
