package loadtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/seckill/seckill/loadtest/traffic"
)

// A Plan says what to prove. Its zero value is the standard proof.
type Plan struct {
	// Sale is the load of every run. Its Scenario is ignored.
	Sale Sale
	// Scenarios are the sale and the transfers unless set; under a fault, one that the fault bears on.
	Scenarios []traffic.Scenario
	// Locks are as in a Trial: local, Redis, and ZooKeeper if it is installed, unless set.
	Locks     []string
	Instances int
	Lease     time.Duration
	Fault     Fault
}

// Faults lists what a Plan's Fault can be.
func Faults() []Fault {
	return []Fault{Kill, Pause, Partition, LockRestart, Failover, DatabaseRestart, LostReply, AllFaults, PauseAfterRead, PauseInTransaction}
}

// A Proof is the runs of a plan or an attack, and their verdict.
type Proof struct {
	Verdict Verdict `json:"verdict"`
	// Reason gives the verdict in a sentence.
	Reason string    `json:"reason"`
	Runs   []*Result `json:"runs"`
	// Skipped are the locks of the standard proof that are not installed.
	Skipped []Skipped `json:"skipped"`
	Fault   Fault     `json:"fault,omitempty"`
	Seed    uint64    `json:"seed"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
}

// Skipped is a lock that was not tried.
type Skipped struct {
	Lock   string `json:"lock"`
	Reason string `json:"reason"`
}

// faultStock lasts through a fault at a hundred or two buyers a second.
const faultStock = 2000

func (p Plan) withDefaults() Plan {
	switch {
	case len(p.Scenarios) > 0:
		p.Scenarios = distinct(p.Scenarios)
	case p.Fault == "":
		p.Scenarios = []traffic.Scenario{traffic.Seckill, traffic.Transfers}
	case p.Fault == LostReply || p.Fault == AllFaults:
		p.Scenarios = []traffic.Scenario{traffic.Checkout}
	default:
		p.Scenarios = []traffic.Scenario{traffic.Seckill}
	}
	if p.Fault != "" && p.Sale.Stock == 0 {
		p.Sale.Stock, p.Sale.Buyers = faultStock, cmp.Or(p.Sale.Buyers, 2*faultStock)
	}
	locks := make([]string, len(p.Locks))
	for i, lock := range p.Locks {
		locks[i] = canonicalLock(lock)
	}
	p.Locks = distinct(locks)
	return p
}

func distinct[T comparable](items []T) (unique []T) {
	for _, item := range items {
		if !slices.Contains(unique, item) {
			unique = append(unique, item)
		}
	}
	return unique
}

func (p Plan) trial(scenario traffic.Scenario, lock string, fence bool) Trial {
	t := Trial{Sale: p.Sale, Lock: lock, Fence: fence, Instances: p.Instances, Lease: p.Lease}
	t.Scenario = scenario
	return t.withDefaults()
}

// Validate says what is wrong with the plan, without starting anything.
func (p Plan) Validate() error {
	p = p.withDefaults()
	if p.Fault != "" {
		if err := oneOf("fault", p.Fault, Faults()); err != nil {
			return err
		}
		if p.Instances == 1 {
			return errors.New("a fault needs at least 2 instances, so that one can take over from another")
		}
	}
	for _, scenario := range p.Scenarios {
		for _, lock := range append(p.Locks, NoLock) {
			if err := p.trial(scenario, lock, true).Validate(); err != nil {
				return err
			}
		}
	}
	return nil
}

// A step is one trial of a proof.
type step struct {
	Trial
	control bool
}

// steps lists the trials of a proof. Each scenario starts with its control.
func (r *Rig) steps(p Plan, locks []string) (steps []step) {
	standard := len(p.Locks) == 0
	for _, scenario := range p.Scenarios {
		steps = append(steps, step{p.trial(scenario, NoLock, false), true})
		var fenced []step
		for _, lock := range locks {
			alone, withFence := p.trial(scenario, lock, false), p.trial(scenario, lock, true)
			if p.Fault != "" {
				steps = append(steps, r.faultSteps(p.Fault, alone, withFence)...)
				continue
			}
			// The standard proof makes each point once: that a mutex fails, and what ships.
			if lock != NoLock && (!standard || lock != LocalLock || scenario != traffic.Transfers) {
				steps = append(steps, step{Trial: alone})
			}
			if !standard || lock == Redis {
				fenced = append(fenced, step{Trial: withFence})
			}
		}
		steps = append(steps, fenced...)
	}
	return steps
}

func (r *Rig) faultSteps(fault Fault, alone, withFence Trial) []step {
	withFence.Faults = r.Schedule(fault, withFence)
	// A stale transfer overdraws only an account that has been emptied meanwhile, so money has no such control.
	if fault != Pause && fault != PauseAfterRead || alone.Scenario == traffic.Transfers || !isDistributed(alone.Lock) {
		return []step{{Trial: withFence}}
	}
	alone.Faults = Schedule{{PauseAfterRead}}
	return []step{{alone, true}, {Trial: withFence}}
}

// chooseLocks starts the stores. A lock that was asked for must be there.
func (r *Rig) chooseLocks(ctx context.Context, p Plan) (locks []string, skipped []Skipped, err error) {
	wanted := p.Locks
	if len(wanted) == 0 {
		if wanted = []string{LocalLock, Redis, ZooKeeper}; p.Fault != "" {
			wanted = wanted[1:]
		}
	}
	if err := r.Prepare(ctx, wanted...); err != nil {
		return nil, nil, err
	}
	for _, lock := range wanted {
		switch missing := r.Missing(lock); {
		case missing == nil:
			locks = append(locks, lock)
		case len(p.Locks) > 0:
			return nil, nil, missing
		default:
			skipped = append(skipped, Skipped{lock, missing.Error()})
		}
	}
	return locks, skipped, nil
}

// Prove runs the plan's trials, and calls finished, if it is set, with the result of each.
func (r *Rig) Prove(ctx context.Context, plan Plan, watcher Watcher, finished func(*Result)) (*Proof, error) {
	if err := plan.Validate(); err != nil {
		return nil, err
	}
	plan = plan.withDefaults()
	proof := &Proof{Fault: plan.Fault, Seed: plan.Sale.Seed, Started: time.Now(), Skipped: []Skipped{}}
	locks, skipped, err := r.chooseLocks(ctx, plan)
	if err != nil {
		return nil, err
	}
	proof.Skipped = append(proof.Skipped, skipped...)
	steps := r.steps(plan, locks)
	for _, step := range steps {
		if err := r.admit(ctx, step.Trial); err != nil {
			return nil, err
		}
	}
	for _, step := range steps {
		result, err := r.Run(ctx, step.Trial, watcher)
		if err != nil {
			return nil, err
		}
		result.Control = step.control
		result.conclude()
		if proof.Runs = append(proof.Runs, result); finished != nil {
			finished(result)
		}
	}
	proof.conclude()
	return proof, nil
}

func (p *Proof) conclude() {
	p.Seconds = time.Since(p.Started).Seconds()
	for _, verdict := range []Verdict{Violated, Inconclusive} {
		if i := slices.IndexFunc(p.Runs, func(r *Result) bool { return r.Verdict == verdict }); i >= 0 {
			p.Verdict, p.Reason = verdict, p.Runs[i].trouble()
			return
		}
	}
	first, english := p.Runs[0], message.NewPrinter(language.English)
	if !first.Control {
		p.Verdict, p.Reason = Held, english.Sprintf("%d of %d %s, and the shop's records agree with every reply.", first.Sold, first.Supplied(), first.verb())
		return
	}
	p.Verdict = Proved
	p.Reason = english.Sprintf("Without a lock, %d %s out of %d.", first.Sold, first.verb(), first.Supplied())
	switch held := slices.DeleteFunc(slices.Clone(p.Runs), func(r *Result) bool { return !r.ShouldHold }); {
	case p.Fault != "":
		p.Reason += " With lock and fence, every fault hit and every invariant held."
	case slices.ContainsFunc(held, func(r *Result) bool { return isDistributed(r.Lock) }):
		p.Reason += " With a distributed lock, never one too many."
	default:
		p.Reason += " With the fence, never one too many."
	}
}

func (r *Result) verb() string {
	if r.Scenario == traffic.Transfers {
		return "were spent"
	}
	return "units were sold"
}

// trouble says why a run was violated or inconclusive.
func (r *Result) trouble() string {
	if r.Verdict == Violated {
		return fmt.Sprintf("Run %s should have held, and did not: %s.", r.Name, r.Violations[0].Detail)
	}
	for _, strike := range r.Strikes {
		if !strike.Hit {
			return fmt.Sprintf("In run %s the fault %s missed: %s.", r.Name, strike.Fault, strike.Detail)
		}
	}
	return fmt.Sprintf("The control %s did not oversell, so this load shows nothing. It needs more buyers than stock, arriving together.", r.Name)
}
