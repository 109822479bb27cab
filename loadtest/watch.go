package loadtest

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sleep"
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/traffic"
)

// A Watcher follows a sale while it runs, and may interfere. Its zero value does neither.
type Watcher struct {
	// Progress is called about ten times a second, from one goroutine, and once more at the end.
	Progress func(Progress)
	// Gauges fills in Progress.Instances, at some cost to the instances.
	Gauges bool
	// Faults are given one at a time as they arrive. Kill and the pauses work in any trial.
	Faults <-chan Fault
}

// Progress is a sale so far, by the replies that its buyers have had.
type Progress struct {
	Name    string  `json:"name"`
	Seconds float64 `json:"seconds"`
	// Sold is the units won, less those cancelled, and Stock is the units supplied.
	Sold  int64 `json:"sold"`
	Stock int64 `json:"stock"`
	// Committed, Refused and Failed count purchases or transfers.
	Committed int             `json:"committed"`
	Refused   int             `json:"refused"`
	Failed    int             `json:"failed"`
	Strikes   []Strike        `json:"strikes"`
	Instances []InstanceState `json:"instances"`
}

// InstanceState is one of the instances that compete for the lock. Its gauges are 0 unless it answered.
type InstanceState struct {
	Name  string      `json:"name"`
	State fleet.State `json:"state"`
	// Held counts the locks that it holds, and Waiters its groups of requests that wait for one.
	Held          int   `json:"held"`
	Waiters       int   `json:"waiters"`
	Degraded      bool  `json:"degraded"`
	FenceRefusals int64 `json:"fence_refusals"`
	// Sold is the units in the orders that it has acknowledged since it last started.
	Sold int64 `json:"sold"`
	// MemoryBytes is its resident size, where the system tells.
	MemoryBytes int64 `json:"memory_bytes"`
}

const scrapeTimeout = 5 * time.Second

func observe(ctx context.Context, instance *fleet.Instance, timeout time.Duration) InstanceState {
	state := InstanceState{Name: instance.Name, State: instance.State()}
	if state.State != fleet.Running {
		return state
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	metrics, _ := instance.Metrics(ctx) // it may be struck at any moment
	state.Held, state.Waiters = int(metrics["lockkit_held"]), int(metrics["lockkit_waiters"])
	state.Degraded, state.FenceRefusals = metrics["seckill_degraded"] > 0, int64(metrics["seckill_fence_refusals_total"])
	state.Sold, state.MemoryBytes = int64(metrics["seckill_units_sold_total"]), int64(metrics["process_resident_memory_bytes"])
	return state
}

// follow reports progress until ctx ends.
func (w Watcher) follow(ctx context.Context, t *tally, instances []*fleet.Instance) {
	if w.Progress == nil {
		return
	}
	for ended := false; !ended; {
		sleep.For(ctx, pollInterval)
		ended = ctx.Err() != nil
		progress := t.snapshot()
		if w.Gauges {
			progress.Instances = make([]InstanceState, len(instances))
			var scrapes sync.WaitGroup
			for i, instance := range instances {
				scrapes.Go(func() { progress.Instances[i] = observe(context.WithoutCancel(ctx), instance, time.Second) })
			}
			scrapes.Wait()
		}
		w.Progress(progress)
	}
}

// A tally is what is known of a sale while it runs.
type tally struct {
	began time.Time

	mu         sync.Mutex
	progress   Progress
	violations []audit.Violation
}

func newTally(load traffic.Load) *tally {
	return &tally{began: time.Now(), progress: Progress{Name: load.Name, Stock: load.Stock, Strikes: []Strike{}}}
}

func (t *tally) count(c *traffic.Call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch p := &t.progress; {
	case c.Echoes():
	case c.Won():
		p.Committed++
		p.Sold += c.Quantity
	case c.Takes() && c.Refused():
		p.Refused++
	case c.Takes():
		p.Failed++
	case c.Kind == traffic.Cancel && c.Succeeded():
		p.Sold -= c.Quantity
	case c.Kind == traffic.Restock && c.Succeeded():
		p.Stock += c.Quantity
	}
}

func (t *tally) snapshot() Progress {
	t.mu.Lock()
	defer t.mu.Unlock()
	p := t.progress
	p.Seconds, p.Strikes = t.now(), slices.Clone(p.Strikes)
	return p
}

func (t *tally) wins() int { return t.snapshot().Committed }

func (t *tally) now() float64 { return time.Since(t.began).Seconds() }

// begin records the start of a fault, and returns the function that records its end.
func (t *tally) begin(fault Fault) (end func(detail string, miss error)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	i := len(t.progress.Strikes)
	t.progress.Strikes = append(t.progress.Strikes, Strike{Fault: fault, Start: t.now()})
	return func(detail string, miss error) {
		t.mu.Lock()
		defer t.mu.Unlock()
		strike := &t.progress.Strikes[i]
		if strike.End, strike.Hit, strike.Detail = t.now(), miss == nil, detail; miss != nil {
			strike.Detail = miss.Error()
		}
	}
}

func (t *tally) violate(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.violations = append(t.violations, audit.Violation{Rule: audit.RuleSettled, Detail: fmt.Sprintf(format, args...)})
}
