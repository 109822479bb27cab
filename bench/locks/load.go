package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/bench/compare"
	"github.com/seckill/seckill/internal/sandbox"
)

// drainTime bounds the waits that are still in progress when a run ends.
const drainTime = 20 * time.Second

var errTwoHolders = errors.New("two goroutines held one lock")

// A load is goroutines that lock, hold and unlock in a loop, spread evenly over clients and names.
type load struct {
	name, title                string
	goroutines, clients, names int
	hold                       time.Duration
}

func loads() []load {
	return []load{
		{"hot", "one name, 64 goroutines on 4 clients", 64, 4, 1, 0},
		{"held", "one name, 64 goroutines on 4 clients, each holding for 1 ms", 64, 4, 1, time.Millisecond},
		{"clients", "one name, 16 clients with one goroutine each", 16, 16, 1, 0},
		{"names", "64 separate names on 4 clients", 64, 4, 64, 0},
		{"single", "one goroutine", 1, 1, 1, 0},
	}
}

func (l load) contended() bool { return l.goroutines > l.names }

// A worker is one goroutine of a load.
type worker struct {
	lock    lockFunc
	holders *atomic.Int32 // of its name

	waits  []time.Duration // including the one that outlasted the run, lest starvation go unseen
	inTime int
}

func (w *worker) cycle(ctx context.Context, hold time.Duration) (granted time.Time, err error) {
	unlock, err := w.lock(ctx)
	if err != nil {
		return granted, err
	}
	granted = time.Now()
	if w.holders.Add(1) != 1 {
		err = errTwoHolders
	}
	time.Sleep(hold)
	w.holders.Add(-1)
	return granted, errors.Join(err, unlock())
}

func (w *worker) loop(ctx context.Context, hold time.Duration, end time.Time) error {
	for asked := time.Now(); asked.Before(end); asked = time.Now() {
		granted, err := w.cycle(ctx, hold)
		if err != nil {
			return err
		}
		if w.waits = append(w.waits, granted.Sub(asked)); granted.Before(end) {
			w.inTime++
		}
	}
	return nil
}

// run connects afresh, and times only what follows one cycle of each goroutine.
func (l load) run(ctx context.Context, lib library, server *sandbox.Server, duration time.Duration) (compare.Sample, error) {
	ctx, cancel := context.WithTimeout(ctx, duration+drainTime)
	defer cancel()
	clients := make([]client, l.clients)
	for i := range clients {
		var err error
		if clients[i], err = lib.dial(ctx, server); err != nil {
			return compare.Sample{}, err
		}
		defer clients[i].close()
	}
	prefix, holders, workers := rand.Text(), make([]atomic.Int32, l.names), make([]worker, l.goroutines)
	for i := range workers {
		lock, err := clients[i%l.clients].mutex(fmt.Sprint(prefix, "-", i%l.names))
		if err != nil {
			return compare.Sample{}, err
		}
		workers[i] = worker{lock: lock, holders: &holders[i%l.names]}
	}
	if err := each(workers, func(w *worker) error { _, err := w.cycle(ctx, 0); return err }); err != nil {
		return compare.Sample{}, err
	}
	runtime.GC()
	end := time.Now().Add(duration)
	if err := each(workers, func(w *worker) error { return w.loop(ctx, l.hold, end) }); err != nil {
		return compare.Sample{}, err
	}
	return summarise(workers, duration), nil
}

func each(workers []worker, work func(*worker) error) error {
	var all errgroup.Group
	for i := range workers {
		all.Go(func() error { return work(&workers[i]) })
	}
	return all.Wait()
}

func summarise(workers []worker, duration time.Duration) compare.Sample {
	waits, shares, total := make([][]time.Duration, len(workers)), make([]int, len(workers)), 0
	for i, w := range workers {
		waits[i], shares[i] = w.waits, w.inTime
		total += w.inTime
	}
	sample := compare.NewSample(slices.Concat(waits...), duration)
	sample.Rate, sample.Fairness = float64(total)/duration.Seconds(), compare.Jain(shares)
	return sample
}
