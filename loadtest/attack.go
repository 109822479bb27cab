package loadtest

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/traffic"
)

// UnknownLock is the Lock of an attack's result: a deployment does not tell.
const UnknownLock = "unknown"

// Attack plays a sale against a running shop, on a product or an account of its own, and judges it by
// what the shop lists over HTTP. Its verdict is Held or Violated. If dir is set, it receives the Vegeta results.
func Attack(ctx context.Context, shop traffic.Shop, sale Sale, dir string, watcher Watcher) (*Proof, error) {
	sale = sale.withDefaults()
	if err := sale.validate(); err != nil {
		return nil, err
	}
	proof := &Proof{Seed: sale.Seed, Started: time.Now(), Skipped: []Skipped{}}
	load := sale.load(fmt.Sprintf("attack-%s", sale.Scenario))
	if err := load.Prepare(ctx, shop); err != nil {
		return nil, err
	}
	tally := newTally(load)
	selling, over := context.WithCancel(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		watcher.follow(selling, tally, nil)
	}()
	calls, err := playInto(ctx, dir, load, shop, tally)
	over()
	<-watched
	if err != nil {
		return nil, err
	}
	stored, err := audit.OverHTTP(ctx, shop, load)
	if err != nil {
		return nil, err
	}
	result := newResult(load, tally, calls, stored)
	result.Violations = slices.Concat(audit.Totals(stored, sale.Scenario.BuyerLimit()), result.Violations)
	result.Lock, result.ShouldHold, result.ResultsFile = UnknownLock, true, resultsFile(dir, load)
	if result.Instances = len(shop.Orders); sale.Scenario == traffic.Transfers {
		result.Instances = len(shop.Payments)
	}
	result.conclude()
	proof.Runs = []*Result{result}
	proof.conclude()
	return proof, nil
}
