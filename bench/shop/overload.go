package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/seckill/seckill/bench/compare"
	"github.com/seckill/seckill/internal/fleet"
)

const (
	overloadTitle  = "Overload: one hot product at three times its peak rate"
	overloadFactor = 3
	overloadLength = 3 // times that of an ordinary run, so that queues have time to fill
)

// overload finds the shop's peak rate and offers three times that. It then measures
// the peak again, and compares with the mean of the two, since machines drift.
type overload struct {
	peak, megabytes float64
	crowd
}

func (o *overload) run(ctx context.Context, t *trial) (sample compare.Sample, err error) {
	if err := t.seedProducts(ctx, 3, plenty); err != nil {
		return sample, err
	}
	addresses, err := t.start(ctx, fleet.Order)
	if err != nil {
		return sample, err
	}
	// Each sale has a product of its own.
	sale := func(product int) traffic {
		path := "/v1/seckill/" + productID(product)
		return traffic{status: http.StatusCreated, limit: buyerCount, next: func(n int) request {
			return request{method: http.MethodPost, path: path, token: t.buyers[n]}
		}}
	}
	before, soldBefore, err := t.send(ctx, addresses, sale(0))
	if err != nil {
		return sample, err
	}
	stopWatching := o.watchMemory(ctx, t.fleet)
	o.crowd, err = sendAtRate(ctx, addresses, sale(1), overloadFactor*before.Rate, overloadLength*t.duration)
	if err = errors.Join(err, stopWatching()); err != nil {
		return sample, err
	}
	after, soldAfter, err := t.send(ctx, addresses, sale(2))
	o.peak = (before.Rate + after.Rate) / 2
	sold := soldBefore + o.sold + soldAfter
	return o.served, errors.Join(err,
		t.expect(ctx, sold, "SELECT COUNT(*) FROM orders"), t.expect(ctx, sold, "SELECT SUM(initial_stock - stock) FROM products"))
}

// watchMemory keeps the highest resident size of any instance, until stop is called.
func (o *overload) watchMemory(ctx context.Context, f *fleet.Fleet) (stop func() error) {
	var (
		watcher sync.WaitGroup
		failure error
	)
	watching, cancel := context.WithCancel(ctx)
	watcher.Go(func() {
		for ; watching.Err() == nil; time.Sleep(250 * time.Millisecond) {
			for _, instance := range f.Orders {
				metrics, err := instance.Metrics(ctx)
				o.megabytes, failure = max(o.megabytes, metrics["process_resident_memory_bytes"]/1e6), errors.Join(failure, err)
			}
		}
	})
	return func() error {
		cancel()
		watcher.Wait()
		return failure
	}
}

// reportOverload prints every run: with the defaults, where the processor is the limit, and with small groups, where the lock is.
func (b *bench) reportOverload(ctx context.Context, repeats int, out io.Writer) error {
	var table strings.Builder
	table.WriteString("### " + overloadTitle + "\n\n" +
		"| settings | peak a second | answered, times the peak | committed, of the peak | win p99 ms | refusal p50 ms | refusal p99 ms | MB an instance |\n" +
		strings.Repeat("| --- ", 8) + "|\n")
	for _, flags := range [][]string{nil, {"--max-group=2"}} {
		for range repeats {
			var o overload
			if _, err := b.run(ctx, &o, setup{instances: 3, connections: 256, flags: flags}, ""); err != nil {
				return fmt.Errorf("%s: %w", overloadTitle, err)
			}
			fmt.Fprintf(&table, "| %s | %.0f | %.1f | %.0f%% | %d | %d | %d | %.0f |\n",
				strings.Join(append([]string{"default"}, flags...), " "), o.peak, (o.served.Rate+o.shed.Rate)/o.peak, 100*o.served.Rate/o.peak,
				o.served.P99.Milliseconds(), o.shed.P50.Milliseconds(), o.shed.P99.Milliseconds(), o.megabytes)
		}
	}
	_, err := io.WriteString(out, table.String())
	return err
}
