package loadtest_test

import (
	"flag"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/traffic"
)

const shortLease = 2 * time.Second

var soak = flag.String("soak", "", "the range of seeds for TestRandomFaultSchedules, such as 1-200")

// seededTrial spreads the seeds over both locks and all scenarios, half of them checkouts.
func seededTrial(seed uint64) loadtest.Trial {
	scenario := traffic.Checkout
	if seed/2%2 == 1 {
		scenario = traffic.Scenarios()[seed/4%4]
	}
	sale := loadtest.Sale{Scenario: scenario, Stock: 1000, Buyers: 3500, Seed: seed}
	if *soak == "" {
		sale.Stock, sale.Buyers = 600, 800
	}
	return loadtest.Trial{Sale: sale, Lock: []string{loadtest.Redis, loadtest.ZooKeeper}[seed%2], Fence: true, Lease: shortLease}
}

func TestRandomFaultSchedules(t *testing.T) {
	t.Parallel()
	seeds := []uint64{1, 9, 14, 20} // between them, every fault on both locks
	if *soak != "" {
		var first, last uint64
		if _, err := fmt.Sscanf(*soak, "%d-%d", &first, &last); err != nil || last < first {
			t.Fatalf("-soak %s is not a range such as 1-200", *soak)
		}
		for seeds = nil; first <= last; first++ {
			seeds = append(seeds, first)
		}
	}
	// Starting a database costs more than a schedule does, so a rig goes on to the next seed.
	idle := make(chan *loadtest.Rig, len(seeds))
	var requests, faults atomic.Int64
	t.Cleanup(func() {
		for range len(idle) {
			if err := (<-idle).Close(); err != nil {
				t.Error(err)
			}
		}
		t.Logf("%d schedules, %d faults, %d requests", len(seeds), faults.Load(), requests.Load())
	})
	for _, seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			var rig *loadtest.Rig
			select {
			case rig = <-idle:
			default:
				rig = loadtest.NewRig(loadtest.Setup{Binary: sandboxtest.Binary(t)})
			}
			defer func() { idle <- rig }()

			trial := seededTrial(seed)
			prepare(t, rig, trial.Lock)
			trial.Faults = rig.Schedule(loadtest.AllFaults, trial)
			t.Logf("seckill prove --fault all --seed %d --lock %s --scenario %s --stock %d --buyers %d --lease %v",
				seed, trial.Lock, trial.Scenario, trial.Stock, trial.Buyers, trial.Lease)
			r := run(t, rig, trial, loadtest.Watcher{})
			mustHold(t, r)
			if len(r.Strikes) != len(trial.Faults.Faults()) {
				t.Errorf("struck %+v, of %v", r.Strikes, trial.Faults)
			}
			requests.Add(int64(r.Requests))
			faults.Add(int64(len(r.Strikes)))
			t.Logf("%v: sold %d of %d, %d fence refusals, longest gap %.1f s", trial.Faults, r.Sold, r.Supplied(), r.FenceRefusals, r.LongestGap)
		})
	}
}

func TestScheduleFollowsItsSeed(t *testing.T) {
	t.Parallel()
	rig := newRig(t, "sqlite", loadtest.Redis)
	distinct := map[string]bool{}
	for seed := range uint64(100) {
		trial := loadtest.Trial{Lock: loadtest.Redis, Seed: seed}
		schedule := rig.Schedule(loadtest.AllFaults, trial)
		faults := schedule.Faults()
		if !reflect.DeepEqual(schedule, rig.Schedule(loadtest.AllFaults, trial)) {
			t.Fatalf("seed %d gives two schedules", seed)
		}
		if !slices.Contains(faults, loadtest.Kill) || slices.Contains(faults, loadtest.DatabaseRestart) ||
			slices.Contains(faults, loadtest.Failover) == slices.Contains(faults, loadtest.Partition) {
			t.Errorf("seed %d gives %v on SQLite", seed, schedule)
		}
		distinct[fmt.Sprint(schedule)] = true
	}
	if len(distinct) < 30 {
		t.Errorf("100 seeds give only %d schedules", len(distinct))
	}
}

func TestFrozenHolderOversellsWithoutTheFenceAndNotWithIt(t *testing.T) {
	t.Parallel()
	if !sandbox.CanFreeze {
		t.Skip("this system cannot suspend a process")
	}
	plan := loadtest.Plan{Sale: loadtest.Sale{Stock: 300}, Locks: []string{loadtest.Miniredis}, Lease: shortLease, Fault: loadtest.Pause}
	proof, err := newRig(t, "sqlite").Prove(t.Context(), plan, loadtest.Watcher{}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if proof.Verdict != loadtest.Proved || len(proof.Runs) != 3 {
		t.Fatalf("%s with %d runs: %s", proof.Verdict, len(proof.Runs), proof.Reason)
	}
	frozen, fenced := proof.Runs[1], proof.Runs[2]
	if !frozen.Control || frozen.Fence || frozen.Oversold == 0 || frozen.Race == nil {
		t.Errorf("the frozen control: %+v", frozen)
	}
	if mustHold(t, fenced); fenced.FenceRefusals == 0 || len(fenced.Strikes) != 2 {
		t.Errorf("%d fence refusals after %+v", fenced.FenceRefusals, fenced.Strikes)
	}
}

func TestEmbeddedServersTakeTheOtherFaults(t *testing.T) {
	t.Parallel()
	trial := loadtest.Trial{
		Stock: 400, Buyers: 500, Lock: loadtest.Miniredis, Fence: true, Lease: shortLease,
		Faults: loadtest.Schedule{{loadtest.Partition}, {loadtest.LostReply}, {loadtest.LockRestart}},
	}
	mustHold(t, run(t, newRig(t, "sqlite"), trial, loadtest.Watcher{}))
}

func TestFaultThatComesAfterTheSaleIsInconclusive(t *testing.T) {
	t.Parallel()
	rig := newRig(t, "sqlite")
	for _, fault := range []loadtest.Fault{loadtest.Kill, loadtest.LockRestart} {
		trial := loadtest.Trial{Stock: 1, Buyers: 2, Lock: loadtest.Miniredis, Fence: true, Instances: 2, Faults: loadtest.Schedule{{fault}}}
		if r := run(t, rig, trial, loadtest.Watcher{}); r.Verdict != loadtest.Inconclusive {
			t.Errorf("%s: %s after %+v", fault, r.Verdict, r.Strikes)
		}
	}
}

func TestFaultThatCannotBeGivenIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	rig := newRig(t, "sqlite")
	borrowed := sandboxtest.Topology(t, sandbox.StartMiniredis).URL
	for _, c := range []struct {
		fault      loadtest.Fault
		lock, want string
	}{
		{loadtest.DatabaseRestart, "local", "needs a private one"},
		{loadtest.LockRestart, borrowed, "needs a private one"},
		{loadtest.Failover, borrowed, "replicas of its own"},
		{loadtest.Partition, "local", "no store"},
		{loadtest.LostReply, "none", "over a network"},
		{"meteor", "local", "choose from kill"},
	} {
		_, err := rig.Prove(t.Context(), loadtest.Plan{Locks: []string{c.lock}, Fault: c.fault}, loadtest.Watcher{}, func(*loadtest.Result) {
			t.Errorf("%s: a trial ran before the refusal", c.fault)
		})
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s on %s: got %v, want %q", c.fault, c.lock, err, c.want)
		}
	}
}
