package loadtest

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/traffic"
)

// A run is a trial in progress.
type run struct {
	Trial
	rig *Rig
	// lifetime is the whole trial's context, of which the sale's is a part.
	lifetime context.Context
	store    *lockStore
	db       *database.DB
	network  network
	fleet    *fleet.Fleet
	load     traffic.Load
	tally    *tally

	fenceRefusals atomic.Int64
	cleanups      []func() error
}

// Run runs one trial: it starts instances on empty tables, plays the sale, audits it and cleans up.
// An error means that the trial could not be held. What went wrong in one that was held is in its Result.
func (r *Rig) Run(ctx context.Context, trial Trial, watcher Watcher) (result *Result, err error) {
	if err := trial.Validate(); err != nil {
		return nil, err
	}
	trial = trial.withDefaults()
	if err := r.admit(ctx, trial); err != nil {
		return nil, err
	}
	r.trials++
	run := &run{Trial: trial, rig: r, lifetime: ctx, store: r.stores[trial.Lock], load: trial.load(trial.label(r.trials))}
	defer func() {
		for _, cleanup := range slices.Backward(run.cleanups) {
			err = errors.Join(err, cleanup())
		}
	}()
	if err := run.setUp(ctx); err != nil {
		return nil, err
	}
	calls, err := run.play(ctx, watcher)
	if err != nil {
		return nil, err
	}
	return run.judge(ctx, calls)
}

// admit starts the servers that a trial needs, and says why it cannot be held if it cannot.
func (r *Rig) admit(ctx context.Context, t Trial) error {
	if err := errors.Join(r.Prepare(ctx, t.Lock), r.Missing(t.Lock)); err != nil {
		return err
	}
	for _, fault := range t.Faults.Faults() {
		if err := r.refusal(fault, t); err != nil {
			return err
		}
	}
	return nil
}

// label is unique in a rig, and fit for a file's name.
func (t Trial) label(number int) string {
	label := fmt.Sprintf("%02d-%s-%s", number, t.Scenario, lockName(t.Lock))
	if t.Fence {
		label += "-fence"
	}
	if len(t.Faults) > 0 {
		label += "-fault"
	}
	return label
}

func (r *run) setUp(ctx context.Context) error {
	url, remove, err := r.rig.database.scratch(ctx)
	if err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, remove)
	if r.db, err = database.Open(ctx, url, database.Options{}); err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, r.db.Close)
	// The audit reads every table, whichever services this trial needs.
	if err := errors.Join(r.db.Migrate(ctx, database.Shop), r.db.Migrate(ctx, database.Payment)); err != nil {
		return err
	}
	if r.Faults.has(Failover) {
		if r.store, err = openReplicated(ctx, r.Lock); err != nil {
			return err
		}
		r.cleanups = append(r.cleanups, r.store.close)
	}
	r.network = network{
		wantLock:   r.Faults.has(Partition) || r.Faults.has(LostReply) && proxiable(r.store.url) == nil,
		wantOthers: r.Faults.has(LostReply),
		lock:       map[string][]*faultproxy.Proxy{},
	}
	r.cleanups = append(r.cleanups, func() error { r.network.close(); return nil })
	if r.fleet, err = fleet.Start(ctx, r.fleetConfig(url)); err != nil {
		return err
	}
	r.cleanups = append(r.cleanups, r.fleet.Close)
	return r.load.Prepare(ctx, r.shop())
}

func (r *run) fleetConfig(databaseURL string) fleet.Config {
	config := fleet.Config{
		Binary: r.rig.setup.Binary, Log: r.rig.setup.Log, Database: databaseURL, Lock: r.store.url, Adjust: r.network.reroute,
		Orders: r.Instances, Inventories: 1, Payments: 1,
		Flags: append([]string{"--fence=" + strconv.FormatBool(r.Fence), "--lease=" + r.Lease.String()}, r.Flags...),
	}
	if isDistributed(r.Lock) {
		// Apart from the user's own shop and from earlier trials, whose jobs have the same names.
		config.Lock = withParameter(config.Lock, "namespace", "prove-"+randomWord())
	}
	if r.Scenario == traffic.Transfers {
		config.Orders, config.Inventories, config.Payments = 0, 0, r.Instances
	}
	return config
}

func (r *run) shop() traffic.Shop {
	f := r.fleet
	return traffic.Shop{Orders: fleet.URLs(f.Orders), Inventories: fleet.URLs(f.Inventories), Payments: fleet.URLs(f.Payments), Signer: f.Signer}
}

// sellers are the instances that compete for the lock.
func (r *run) sellers() []*fleet.Instance {
	if r.Scenario == traffic.Transfers {
		return r.fleet.Payments
	}
	return r.fleet.Orders
}

// play runs the sale with its faults and its watcher, and returns when all three have ended.
func (r *run) play(ctx context.Context, watcher Watcher) ([]*traffic.Call, error) {
	var background sync.WaitGroup
	defer background.Wait()
	selling, over := context.WithCancel(ctx)
	defer over()

	r.tally = newTally(r.load)
	background.Go(func() { watcher.follow(selling, r.tally, r.sellers()) })
	background.Go(func() { r.obey(selling, watcher.Faults) })
	if len(r.Faults) > 0 {
		faultsOver := make(chan struct{})
		r.load.Prolong = faultsOver
		background.Go(func() {
			defer close(faultsOver)
			r.followSchedule(selling)
		})
	}
	return playInto(ctx, r.rig.setup.Dir, r.load, r.shop(), r.tally)
}

func (r *run) obey(ctx context.Context, faults <-chan Fault) {
	for {
		select {
		case fault, open := <-faults:
			if !open {
				return
			}
			r.strike(ctx, fault, func() {})
		case <-ctx.Done():
			return
		}
	}
}

func resultsFile(dir string, load traffic.Load) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, load.Name+".bin")
}

// playInto runs a load, and keeps its Vegeta results in dir if that is set.
func playInto(ctx context.Context, dir string, load traffic.Load, shop traffic.Shop, tally *tally) ([]*traffic.Call, error) {
	load.Observe = tally.count
	if dir == "" {
		return load.Run(ctx, shop)
	}
	file, err := os.Create(resultsFile(dir, load))
	if err != nil {
		return nil, err
	}
	buffered := bufio.NewWriter(file)
	load.Results = buffered
	calls, err := load.Run(ctx, shop)
	return calls, errors.Join(err, buffered.Flush(), file.Close())
}

func (r *run) countFenceRefusals(ctx context.Context, instance *fleet.Instance) {
	r.fenceRefusals.Add(observe(ctx, instance, scrapeTimeout).FenceRefusals)
}

// judge stops the instances, so that nothing is in flight, and holds the rows against the replies.
func (r *run) judge(ctx context.Context, calls []*traffic.Call) (*Result, error) {
	for _, instance := range r.fleet.All() {
		r.countFenceRefusals(ctx, instance)
	}
	if err := r.fleet.Close(); err != nil {
		return nil, err
	}
	stores := audit.Stores{Shop: r.db.SQL, Payment: r.db.SQL}
	report, err := stores.Check(ctx)
	if err != nil {
		return nil, err
	}
	read := stores.Product
	if r.Scenario == traffic.Transfers {
		read = stores.Account
	}
	stored, err := read(ctx, r.load.Subject)
	if err != nil {
		return nil, err
	}
	result := newResult(r.load, r.tally, calls, stored)
	result.Violations = slices.Concat(report.Violations, result.Violations)
	result.Lock, result.Fence, result.Instances, result.LeaseSeconds = lockName(r.Lock), r.Fence, r.Instances, r.Lease.Seconds()
	result.Database, result.LockStore = r.rig.database.server, r.store.server
	result.FenceRefusals, result.ResultsFile = r.fenceRefusals.Load(), resultsFile(r.rig.setup.Dir, r.load)
	for _, strike := range result.Strikes {
		r.Faults = append(slices.Clip(r.Faults), []Fault{strike.Fault}) // the watcher's count too
	}
	result.ShouldHold = r.shouldHold()
	if len(report.Violations) > 0 {
		result.Race, err = stores.FindRace(ctx, r.load.Subject)
	}
	result.conclude()
	return result, err
}
