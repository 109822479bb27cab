package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/seckill/seckill/bench/compare"
)

// batch is the most requests sent, or replies read, before turning to the other job.
const batch = 512

// sendAtRate waits for no answer while it has an idle connection. Latency counts from when a request was sent.
// It is one loop over epoll, because with a goroutine for each request it cannot reach three times the shop's rate.
func sendAtRate(ctx context.Context, addresses []string, load traffic, connections int, rate float64, duration time.Duration) (crowd, error) {
	p, err := openPool(ctx, addresses, connections)
	if err != nil {
		return crowd{}, err
	}
	defer p.close()
	var (
		start     = time.Now()
		warm, end = start.Add(duration / 4), start.Add(duration/4 + duration)

		latencies  = map[error][]time.Duration{}
		sent, sold int
	)
	for now := start; now.Before(end) || p.busy > 0; now = time.Now() {
		if now.After(end.Add(time.Minute)) || ctx.Err() != nil {
			return crowd{}, errors.Join(fmt.Errorf("%d requests were not answered", p.busy), ctx.Err())
		}
		due := min(int(now.Sub(start).Seconds()*rate), sent+batch, sent+connections-p.busy, load.limit)
		for ; sent < due && now.Before(end); sent++ {
			if err := p.send(sent, load.next(sent), now); err != nil {
				return crowd{}, err
			}
		}
		if sent == load.limit && now.Before(end) {
			end = now
		}
		ready, err := p.receive(func(reply []byte, sentAt time.Time) error {
			refused := checkReply(reply, load.status)
			if now := time.Now(); now.After(warm) && now.Before(end) {
				latencies[refused] = append(latencies[refused], now.Sub(sentAt))
			}
			if refused == nil {
				sold++
			} else if !errors.Is(refused, errBusy) {
				return refused
			}
			return nil
		})
		if err != nil {
			return crowd{}, err
		}
		if ready < batch/2 {
			time.Sleep(time.Millisecond)
		}
	}
	took := end.Sub(warm)
	return crowd{compare.NewSample(latencies[nil], took), compare.NewSample(latencies[errBusy], took), sold}, nil
}

var errBusy = errors.New("a request was refused as busy")

func checkReply(reply []byte, status int) error {
	switch {
	case bytes.HasPrefix(reply, []byte("HTTP/1.1 "+strconv.Itoa(status))):
		return nil
	case bytes.Contains(reply, []byte(`"code":"busy"`)):
		return errBusy
	default:
		return fmt.Errorf("unexpected reply: %s", reply)
	}
}
