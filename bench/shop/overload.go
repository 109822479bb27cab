package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/seckill/seckill/bench/compare"
	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sleep"
)

const (
	overloadTitle  = "Overload: three times the peak rate"
	overloadFactor = 3
	flatOut        = 1e9 // a rate at which each connection sends again as soon as it is answered
)

// front is what the crowd talks to.
type front string

const (
	noGateway     front = "none"
	gatewayApart  front = "on the crowd's core"
	gatewayBeside front = "on the shop's core"
)

// connections are more than may wait, so that some must be refused. A gateway needs open files for its upstream too.
func (f front) connections() int {
	if f == noGateway {
		return 12_000
	}
	return 10_000
}

// bottleneck is what limits a shop whose own settings are the defaults.
type bottleneck struct {
	name        string
	front       front
	products    int
	perOrder    time.Duration // added by the database to each order that it stores
	connections int           // enough to reach the peak
	length      int           // of the overload, in ordinary runs, so that queues have time to fill
}

// Those with a gateway come last, because they confine the stores for good.
var bottlenecks = []bottleneck{
	{name: "database", front: noGateway, products: 1, perOrder: time.Millisecond, connections: 256, length: 10},
	{name: "database", front: noGateway, products: 1000, perOrder: 3 * time.Millisecond, connections: 256, length: 10},
	{name: "processor", front: noGateway, products: 1, connections: 1024, length: 3},
	{name: "processor", front: gatewayApart, products: 1, connections: 1024, length: 3},
	{name: "processor", front: gatewayApart, products: 1000, connections: 3072, length: 3},
	{name: "processor", front: gatewayBeside, products: 1, connections: 1024, length: 3},
	{name: "processor", front: gatewayBeside, products: 1000, connections: 3072, length: 3},
}

// crowd is what a run at a fixed rate saw after its warm-up, apart from sold, which counts all of it.
type crowd struct {
	served, shed compare.Sample
	sold         int
}

// overload finds the shop's peak rate and offers three times that. It then measures
// the peak again, and compares with the mean of the two, since machines drift.
type overload struct {
	bottleneck
	peak, megabytes float64
	crowd
}

func (o *overload) run(ctx context.Context, t *trial) (sample compare.Sample, err error) {
	if err := t.seedProducts(ctx, 4*o.products, plenty); err != nil {
		return sample, err
	}
	if o.perOrder > 0 {
		slowDown := fmt.Sprintf("CREATE TRIGGER slow BEFORE INSERT ON orders FOR EACH ROW DO SLEEP(%g)", o.perOrder.Seconds())
		if _, err := t.db.SQL.ExecContext(ctx, slowDown); err != nil {
			return sample, err
		}
	}
	addresses, err := t.start(ctx, fleet.Order)
	if err != nil {
		return sample, err
	}
	if o.front != noGateway {
		gateway, err := t.confine(ctx, addresses, o.front)
		if err != nil {
			return sample, err
		}
		addresses = []string{gateway}
	}
	// Each sale has products of its own.
	sale := func(number int) traffic {
		return traffic{status: http.StatusCreated, limit: buyerCount, next: func(n int) request {
			product := productID(number*o.products + rand.N(o.products))
			return request{method: http.MethodPost, path: "/v1/seckill/" + product, token: t.buyers[n]}
		}}
	}
	findPeak := func(load traffic) (crowd, error) {
		return sendAtRate(ctx, addresses, load, t.connections, flatOut, 2*t.duration)
	}
	warmUp, err := findPeak(sale(0)) // a cold shop has a lower peak, which would make for less of an overload
	if err != nil {
		return sample, err
	}
	before, err := findPeak(sale(1))
	if err != nil {
		return sample, err
	}
	stopWatching := o.watchMemory(ctx, t.fleet)
	o.crowd, err = sendAtRate(ctx, addresses, sale(2), o.front.connections(), overloadFactor*before.served.Rate, time.Duration(o.length)*t.duration)
	if err = errors.Join(err, stopWatching()); err != nil {
		return sample, err
	}
	after, err := findPeak(sale(3))
	o.peak = (before.served.Rate + after.served.Rate) / 2
	sold := warmUp.sold + before.sold + o.sold + after.sold
	return o.served, errors.Join(err,
		t.expect(ctx, sold, "SELECT COUNT(*) FROM orders"), t.expect(ctx, sold, "SELECT SUM(initial_stock - stock) FROM products"))
}

// watchMemory keeps the highest resident size of any instance, until stop is called.
func (o *overload) watchMemory(ctx context.Context, f *fleet.Fleet) (stop func() error) {
	var failure error
	stopSampling := sleep.Repeat(250*time.Millisecond, func() {
		for _, instance := range f.Orders {
			metrics, err := instance.Metrics(ctx)
			o.megabytes, failure = max(o.megabytes, metrics["process_resident_memory_bytes"]/1e6), errors.Join(failure, err)
		}
	})
	return func() error {
		stopSampling()
		return failure
	}
}

// reportOverload prints every run, for each bottleneck and lock store.
func (b *bench) reportOverload(ctx context.Context, repeats int, out io.Writer) error {
	_, err := io.WriteString(out, "### "+overloadTitle+"\n\n"+
		"| limit | gateway | products | lock | peak a second | answered, times the peak | committed, of the peak | win p99 ms | refusal p50 ms | refusal p99 ms | MB an instance |\n"+
		strings.Repeat("| --- ", 11)+"|\n")
	if err != nil {
		return err
	}
	for _, limit := range bottlenecks {
		for _, lock := range []string{"Redis", "ZooKeeper"} {
			for range repeats {
				o := overload{bottleneck: limit}
				if _, err := b.run(ctx, &o, setup{instances: 3, connections: limit.connections, zooKeeper: lock == "ZooKeeper"}, ""); err != nil {
					return fmt.Errorf("%s: %w", overloadTitle, err)
				}
				_, err := fmt.Fprintf(out, "| %s | %s | %d | %s | %.0f | %.1f | %.0f%% | %d | %d | %d | %.0f |\n",
					limit.name, limit.front, limit.products, lock, o.peak, (o.served.Rate+o.shed.Rate)/o.peak, 100*o.served.Rate/o.peak,
					o.served.P99.Milliseconds(), o.shed.P50.Milliseconds(), o.shed.P99.Milliseconds(), o.megabytes)
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}
