// Package traffic plays the buyers of a sale through Vegeta, and records what each was told.
package traffic

import (
	"cmp"
	"context"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// MaxConnections is the most buyers that are ever waiting at once. A fixed rate
// that would need more is not reached.
const MaxConnections = 10_000

// A Load is one sale.
type Load struct {
	// Name labels the Vegeta results.
	Name     string
	Scenario Scenario
	// Subject is the id of the product or the paying account, and starts every other id
	// that the load makes. It must be new, and safe in a URL.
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
	due, unclaimed := time.Now(), l.Stock
	for buyer := range buyers {
		share := flatOut
		if interval := l.interval(min(unclaimed, int64(buyers-buyer))); interval > 0 {
			share, due = paced, due.Add(interval)
		}
		if buyer%max(l.Wave, 1) == 0 && !sleep(ctx, time.Until(due)) || room.Acquire(ctx, share) != nil {
			return
		}
		unclaimed -= l.quantity(buyer)
		visits.Go(func() {
			defer room.Release(share)
			visit(buyer)
		})
	}
}

const (
	// prolongedRate replaces "flat out" while a sale is prolonged.
	prolongedRate = 300
	// reserve is how long the rest of a prolonged sale would last at its current rate.
	reserve = 10 * time.Second
)

// interval is the time before the next buyer, given how many more the sale can take.
func (l Load) interval(remaining int64) time.Duration {
	every := func(rate float64) time.Duration { return time.Duration(float64(time.Second) / rate) }
	if l.Prolong != nil {
		select {
		case <-l.Prolong:
		default:
			return max(every(cmp.Or(l.Rate, prolongedRate)), reserve/time.Duration(max(remaining, 1)))
		}
	}
	if l.Rate == 0 {
		return 0
	}
	return every(l.Rate)
}
