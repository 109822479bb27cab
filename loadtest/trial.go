// Package loadtest proves that the shop's locks work. It runs sales against real
// service processes, breaks things in the middle, and has the stored rows audited.
//
// A Rig holds the servers and runs one Trial at a time. Prove runs the trials that
// add up to a verdict, and Attack loads a deployment that somebody else started.
package loadtest

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seckill/seckill/internal/valid"
	"github.com/seckill/seckill/loadtest/traffic"
)

// Limits, well above what one machine can usefully rehearse.
const (
	MaxInstances = 32
	MaxBuyers    = 2_000_000
	MaxStock     = 1_000_000_000
	MinRate      = 0.1
	MaxRate      = 1_000_000
	MinLease     = time.Second
	MaxLease     = time.Minute
)

// Defaults for what a Sale or a Trial leaves at zero.
const (
	DefaultInstances   = 3
	DefaultStock       = 1000
	DefaultConnections = 128
	// DefaultLease is the services' own default.
	DefaultLease = 5 * time.Second

	buyersPerUnit   = 4
	wavePerInstance = 4
	// patience outlasts every fault, so a buyer gives up only on a shop that has not recovered.
	patience = time.Minute
)

// A Sale is the load: who comes, and for how much.
type Sale struct {
	Scenario traffic.Scenario
	// Stock is the product's units or, for transfers, the account's balance.
	Stock int64
	// Buyers is four for each unit unless it is set.
	Buyers int
	// Rate is buyers a second. At 0 they come flat out, Connections at a time.
	Rate        float64
	Connections int
	// Wave is how many paced buyers arrive together. In a Trial it is four for each instance unless it is set.
	Wave int
	// Seed decides what each buyer does.
	Seed uint64
}

func (s Sale) withDefaults() Sale {
	s.Scenario = cmp.Or(s.Scenario, traffic.Seckill)
	s.Stock = cmp.Or(s.Stock, DefaultStock)
	s.Buyers = cmp.Or(s.Buyers, int(min(buyersPerUnit*s.Stock, MaxBuyers)))
	s.Connections = cmp.Or(s.Connections, DefaultConnections)
	return s
}

func (s Sale) validate() error {
	if s.Rate > 0 && s.Rate < MinRate {
		return fmt.Errorf("rate must be at least %v, or 0 for flat out", MinRate)
	}
	return cmp.Or(
		oneOf("scenario", s.Scenario, traffic.Scenarios()),
		valid.Range("stock", s.Stock, 1, MaxStock),
		valid.Range("buyers", s.Buyers, 1, MaxBuyers),
		valid.Range("rate", s.Rate, 0, MaxRate),
		valid.Range("connections", s.Connections, 1, traffic.MaxConnections),
	)
}

// load gives the sale a product or an account of its own, and buyers of its own.
func (s Sale) load(name string) traffic.Load {
	return traffic.Load{
		Name: name, Scenario: s.Scenario, Subject: traffic.IDPrefix + randomWord(),
		Stock: s.Stock, Buyers: s.Buyers, Rate: s.Rate, Connections: s.Connections, Wave: s.Wave, Seed: s.Seed,
		Patience: patience,
	}
}

// A Trial is one sale on fresh instances and empty tables.
type Trial struct {
	Sale
	// Lock is "none", "local", the URL of a lock store, or the name of a private one (see PrivateLocks).
	Lock      string
	Fence     bool
	Instances int
	Lease     time.Duration
	// Faults strike in mid-sale, which is prolonged until they are over.
	Faults Schedule
	// Flags are added to those of every instance.
	Flags []string
}

func (t Trial) withDefaults() Trial {
	t.Sale = t.Sale.withDefaults()
	t.Lock = canonicalLock(t.Lock)
	t.Instances = cmp.Or(t.Instances, DefaultInstances)
	t.Wave = cmp.Or(t.Wave, wavePerInstance*t.Instances)
	t.Lease = cmp.Or(t.Lease, DefaultLease)
	return t
}

// Validate says what is wrong with the trial's numbers, scenario or lock, without starting anything.
func (t Trial) Validate() error {
	t = t.withDefaults()
	return cmp.Or(
		t.validate(),
		valid.Range("instances", t.Instances, 1, MaxInstances),
		valid.Range("lease", t.Lease, MinLease, MaxLease),
		validateLock(t.Lock),
	)
}

// shouldHold reports whether the design promises that the trial breaks no invariant.
func (t Trial) shouldHold() bool {
	switch {
	case t.Fence:
		return true
	case t.Lock == NoLock, t.Lock == LocalLock && t.Instances > 1:
		return false
	}
	// Without the fence, a lock is good for as long as its leases hold.
	return t.Lock == LocalLock || !slices.ContainsFunc(t.Faults.Faults(), Fault.outlastsLease)
}

func oneOf[T ~string](name string, value T, choices []T) error {
	if slices.Contains(choices, value) {
		return nil
	}
	return errors.New("unknown " + name + ` "` + string(value) + `": choose from ` + join(choices, ", "))
}

func join[T ~string](words []T, separator string) string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, separator)
}

func randomWord() string { return strings.ToLower(rand.Text()[:10]) }
