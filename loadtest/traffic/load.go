// Package traffic plays the buyers of a sale through Vegeta, and records what each was told.
package traffic

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/seckill/seckill/internal/sleep"
)

// MaxConnections is the most buyers that are ever waiting at once. A fixed rate
// that would need more is not reached.
const MaxConnections = 10_000

// IDPrefix marks the buyers of a load, so that a shop can tell them from its customers.
const IDPrefix = "load-"

// A Load is one sale.
type Load struct {
	// Name labels the Vegeta results.
	Name     string
	Scenario Scenario
	// Subject is the id of the product or the paying account, from which the buyers' ids
	// are derived. It must be new, and safe in a URL.
	Subject string
	// Stock is the product's units or the account's balance.
	Stock  int64
	Buyers int
	// Rate is how many buyers arrive a second, whether or not earlier ones were answered.
	// At 0 they come flat out, Connections at a time.
	Rate        float64
	Connections int
	// Wave is how many paced buyers arrive together, since evenly spaced ones may never meet. 0 is 1.
	Wave int
	// Patience is how long a buyer retries a request that got no decision.
	Patience time.Duration
	// Seed decides what each buyer does.
	Seed uint64

	// Prolong, if set, keeps the sale going until it is closed: buyers arrive slowly enough for the stock to last.
	Prolong <-chan struct{}
	// Results, if set, receives every attempt in the format of the vegeta command.
	Results io.Writer
	// Observe, if set, sees each finished call, one at a time.
	Observe func(*Call)
}

// Run plays the sale, which Prepare has set up, and returns every call in the order they ended.
func (l Load) Run(ctx context.Context, shop Shop) ([]*Call, error) {
	return drive(ctx, shop, l, func(d *driver) error {
		s := sale{l, d}
		l.arrive(ctx, l.Buyers, func(buyer int) { s.visit(ctx, buyer) })
		if l.Scenario == Checkout {
			return s.sellWhatCameBack(ctx)
		}
		return ctx.Err()
	})
}

// arrive starts each buyer at its time, and waits for them all.
func (l Load) arrive(ctx context.Context, buyers int, visit func(buyer int)) {
	// One semaphore gives both bounds: a buyer who comes flat out takes a larger share of it.
	paced, flatOut := int64(l.Connections), int64(MaxConnections)
	room := semaphore.NewWeighted(paced * flatOut)

	var visits sync.WaitGroup
	defer visits.Wait()
	began := time.Now()
	due, unclaimed := began, l.Stock
	for buyer := range buyers {
		quantity := l.quantity(buyer)
		interval := l.interval(due.Sub(began), min(unclaimed/quantity, int64(buyers-buyer)))
		leadsWave := buyer%max(l.Wave, 1) == 0 || l.Rate == 0 && time.Until(due) > longestWave
		if leadsWave && interval > 0 && !sleep.Until(ctx, due) {
			return
		}
		share := paced
		if interval == 0 {
			share = flatOut
		}
		if ctx.Err() != nil || room.Acquire(ctx, share) != nil {
			return
		}
		due, unclaimed = due.Add(interval), unclaimed-quantity
		visits.Go(func() {
			defer room.Release(share)
			visit(buyer)
		})
	}
}

const (
	// prolongedRate replaces "flat out" while a sale is prolonged, and longestWave bounds its silences.
	prolongedRate = 300
	longestWave   = 250 * time.Millisecond
	// minReserve is the least time for which the rest of a prolonged sale would last at its current rate.
	minReserve = 10 * time.Second
)

// interval is the time from one buyer to the next, given how many more the sale can serve.
func (l Load) interval(elapsed time.Duration, remaining int64) time.Duration {
	every := func(rate float64) time.Duration { return time.Duration(float64(time.Second) / rate) }
	if l.Prolong != nil && remaining > 0 {
		select {
		case <-l.Prolong:
		default:
			// Nobody knows how long the faults will take, so keep enough for as long again.
			return max(every(cmp.Or(l.Rate, prolongedRate)), max(minReserve, elapsed)/time.Duration(remaining))
		}
	}
	if l.Rate == 0 {
		return 0
	}
	return every(l.Rate)
}
