package loadtest

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/seckill/seckill/internal/sandbox"
)

// A Fault is something that goes wrong in mid-sale.
type Fault string

// The faults that strike the instance that holds the lock.
const (
	Kill               Fault = "kill"                 // SIGKILL inside its transaction, then a restart
	PauseAfterRead     Fault = "pause-after-read"     // SIGSTOP past its lease, between its read and its write
	PauseInTransaction Fault = "pause-in-transaction" // the same before its COMMIT
	Partition          Fault = "partition"            // it loses the lock store and keeps the database
)

// The faults that strike the servers.
const (
	LockRestart     Fault = "lock-restart" // the lock store is killed and comes back empty
	Failover        Fault = "failover"     // the Redis primary or the ZooKeeper leader dies
	DatabaseRestart Fault = "db-restart"   // the database is killed and recovers
	LostReply       Fault = "lost-reply"   // replies are dropped after the work was done
)

// The faults that stand for several. They are for a Plan, not for a Schedule.
const (
	Pause     Fault = "pause" // both pauses in turn
	AllFaults Fault = "all"   // a random schedule of all that the set-up can give
)

func singleFaults() []Fault {
	return []Fault{Kill, PauseAfterRead, PauseInTransaction, Partition, LockRestart, Failover, DatabaseRestart, LostReply}
}

func (f Fault) strikesHolder() bool {
	return f == Kill || f == PauseAfterRead || f == PauseInTransaction || f == Partition
}

// outlastsLease reports whether the fault can leave two instances each believing that it holds the lock.
func (f Fault) outlastsLease() bool { return f != Kill && f != DatabaseRestart }

// A Schedule is steps that come one after another. The faults of a step strike together.
type Schedule [][]Fault

// Faults lists the faults in order.
func (s Schedule) Faults() []Fault { return slices.Concat(s...) }

func (s Schedule) has(f Fault) bool { return slices.Contains(s.Faults(), f) }

// refusal says why a fault cannot be given in a trial on this rig, if it cannot.
func (r *Rig) refusal(f Fault, t Trial) error {
	var reason error
	switch f {
	case PauseAfterRead, PauseInTransaction:
		if !sandbox.CanFreeze {
			reason = errors.New("this system cannot suspend a process")
		}
	case Partition:
		if reason = proxiable(t.Lock); !isDistributed(t.Lock) {
			reason = fmt.Errorf("the lock %q has no store to be cut off from", t.Lock)
		}
	case LostReply:
		if reason = cmp.Or(proxiable(t.Lock), proxiable(r.database.url)); !isDistributed(t.Lock) && r.database.embedded() {
			reason = errors.New("neither the lock nor SQLite is reached over a network")
		}
	case LockRestart:
		if isURL(t.Lock) || !isDistributed(t.Lock) || t.Lock == MySQL {
			reason = errors.New("it kills the lock store, so it needs a private one: --lock redis, zookeeper, etcd or redlock")
		}
	case Failover:
		if t.Lock != Redis && t.Lock != ZooKeeper {
			reason = errors.New("it starts replicas of its own, so it needs --lock redis or --lock zookeeper")
		} else if advice := r.stores[t.Lock].server.Advice; advice != "" {
			reason = errors.New("miniredis has no replicas. " + advice)
		}
	case DatabaseRestart:
		if r.database.private == nil {
			reason = errors.New(cmp.Or(r.database.server.Advice, "it kills the database server, so it needs a private one: leave out --db"))
		}
	default:
		reason = oneOf("fault", f, singleFaults())
	}
	if reason != nil {
		return fmt.Errorf("the fault %s cannot be given: %w", f, reason)
	}
	return nil
}

// Schedule spells out a Plan's fault for a trial whose lock has been prepared. The trial's seed decides a random one.
func (r *Rig) Schedule(f Fault, t Trial) Schedule {
	switch f {
	case Pause:
		return Schedule{{PauseAfterRead}, {PauseInTransaction}}
	case AllFaults:
		possible := slices.DeleteFunc(singleFaults(), func(f Fault) bool { return r.refusal(f, t) != nil })
		return randomSchedule(t.Seed, possible)
	}
	return Schedule{{f}}
}

// replicatedOneIn is how rarely a random schedule has a failover.
const replicatedOneIn = 4

// randomSchedule shuffles the faults, and lets some strike in pairs: one at the holder and one at a server.
func randomSchedule(seed uint64, faults []Fault) Schedule {
	random := rand.New(rand.NewPCG(seed, 0))
	// A replicated store can fail over, but cannot be put behind proxies or come back empty as one.
	leftOut := []Fault{Failover}
	if random.IntN(replicatedOneIn) == 0 && slices.Contains(faults, Failover) {
		leftOut = []Fault{Partition, LockRestart}
	}
	faults = slices.DeleteFunc(slices.Clone(faults), func(f Fault) bool { return slices.Contains(leftOut, f) })
	random.Shuffle(len(faults), func(i, j int) { faults[i], faults[j] = faults[j], faults[i] })

	var schedule Schedule
	for _, f := range faults {
		if last := len(schedule) - 1; last >= 0 && len(schedule[last]) == 1 && canPair(schedule[last][0], f) && random.IntN(3) > 0 {
			schedule[last] = append(schedule[last], f)
		} else {
			schedule = append(schedule, []Fault{f})
		}
	}
	return schedule
}

func canPair(a, b Fault) bool {
	sharesProxies := func(f Fault) bool { return f == Partition || f == LostReply }
	return a.strikesHolder() != b.strikesHolder() && (!sharesProxies(a) || !sharesProxies(b))
}
