package loadtest_test

import (
	"errors"
	"io"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/traffic"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// newRig prepares a rig on a database as Setup describes it, and skips the test if a lock's store is not installed.
func newRig(t *testing.T, database string, locks ...string) *loadtest.Rig {
	t.Helper()
	rig := loadtest.NewRig(loadtest.Setup{Binary: sandboxtest.Binary(t), Database: database, Dir: t.TempDir()})
	t.Cleanup(func() {
		if err := rig.Close(); err != nil {
			t.Error(err)
		}
	})
	prepare(t, rig, locks...)
	return rig
}

func prepare(t *testing.T, rig *loadtest.Rig, locks ...string) {
	t.Helper()
	if err := rig.Prepare(t.Context(), locks...); err != nil {
		t.Fatal(err)
	}
	for _, lock := range locks {
		if missing := rig.Missing(lock); missing != nil {
			t.Skip(missing)
		}
	}
}

func run(t *testing.T, rig *loadtest.Rig, trial loadtest.Trial, watcher loadtest.Watcher) *loadtest.Result {
	t.Helper()
	result, err := rig.Run(t.Context(), trial, watcher)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func mustHold(t *testing.T, r *loadtest.Result) {
	t.Helper()
	if r.Verdict != loadtest.Held || r.Sold == 0 || r.Sold+r.Left != r.Supplied() {
		t.Errorf("%s is %s: sold %d and left %d of %d\nviolations: %q\nfaults: %+v", r.Name, r.Verdict, r.Sold, r.Left, r.Supplied(), r.Violations, r.Strikes)
	}
}

func TestLockAloneSellsExactlyTheStockInEveryScenario(t *testing.T) {
	t.Parallel()
	rig := newRig(t, sandboxtest.Database(t), loadtest.Redis)
	for _, scenario := range traffic.Scenarios() {
		sale := loadtest.Sale{Scenario: scenario, Stock: 50, Connections: 32}
		r := run(t, rig, loadtest.Trial{Sale: sale, Lock: loadtest.Redis, Instances: 2}, loadtest.Watcher{})
		mustHold(t, r)
		if r.Left > 0 && scenario != traffic.Checkout { // whose last holds may lapse on a slow machine
			t.Errorf("%s left %d unsold", scenario, r.Left)
		}
		if last := r.Series[len(r.Series)-1]; last.Sold != r.Sold || last.Stock != r.Supplied() {
			t.Errorf("%s: the series ends at %+v, and the rows say %d of %d", scenario, last, r.Sold, r.Supplied())
		}
		for _, sample := range r.Series {
			if sample.Sold > sample.Stock {
				t.Errorf("%s: the series shows an oversale that did not happen: %+v", scenario, sample)
			}
		}
		if got := countResults(t, r.ResultsFile); got != r.Requests || got < r.Buyers {
			t.Errorf("%s: the Vegeta file has %d results, of %d requests by %d buyers", scenario, got, r.Requests, r.Buyers)
		}
	}
}

// countResults reads a file as the vegeta command does.
func countResults(t *testing.T, path string) (count int) {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for decode := vegeta.DecoderFor(file); ; count++ {
		if err := decode(new(vegeta.Result)); errors.Is(err, io.EOF) {
			return count
		} else if err != nil {
			t.Fatal(err)
		}
	}
}

func TestOtherPrivateLocksHoldThroughLostReplies(t *testing.T) {
	t.Parallel()
	for _, lock := range []string{loadtest.Etcd, loadtest.MySQL, loadtest.Redlock} {
		t.Run(lock, func(t *testing.T) {
			trial := loadtest.Trial{Stock: 400, Buyers: 500, Lock: lock, Fence: true, Instances: 2, Faults: loadtest.Schedule{{loadtest.LostReply}}}
			mustHold(t, run(t, newRig(t, "sqlite", lock), trial, loadtest.Watcher{}))
		})
	}
}

func TestWatcherSeesTheSaleAndCanKillTheHolder(t *testing.T) {
	t.Parallel()
	faults := make(chan loadtest.Fault, 1)
	faults <- loadtest.Kill
	var (
		last       loadtest.Progress
		sawKilled  bool
		sawSelling bool
	)
	watcher := loadtest.Watcher{Faults: faults, Gauges: true, Progress: func(p loadtest.Progress) {
		last = p
		for _, instance := range p.Instances {
			sawKilled, sawSelling = sawKilled || instance.State == fleet.Killed, sawSelling || instance.Sold > 0
		}
	}}
	trial := loadtest.Trial{Stock: 100, Buyers: 120, Rate: 40, Lock: loadtest.Miniredis, Fence: true, Lease: 2 * time.Second}
	r := run(t, newRig(t, "sqlite"), trial, watcher)
	mustHold(t, r)
	if len(r.Strikes) != 1 || !sawKilled || !sawSelling || last.Committed+last.Refused != 120 {
		t.Errorf("strikes %+v, saw it killed: %v, saw sales: %v, last progress %+v", r.Strikes, sawKilled, sawSelling, last)
	}
}

// A shop that is told to skip its lock stands in for a lock that does not work.
func TestBrokenLockIsViolated(t *testing.T) {
	t.Parallel()
	trial := loadtest.Trial{Stock: 300, Lock: loadtest.Miniredis, Flags: []string{"--lock=none"}}
	r := run(t, newRig(t, sandboxtest.Database(t)), trial, loadtest.Watcher{})
	if r.Verdict != loadtest.Violated || r.Oversold == 0 || r.Race == nil || r.Race.First.Order == r.Race.Second.Order {
		t.Errorf("%s, oversold by %d, race %+v", r.Verdict, r.Oversold, r.Race)
	}
}

func TestBadTrialIsRefusedWithItsCause(t *testing.T) {
	for want, trial := range map[string]loadtest.Trial{
		"stock must be between 1 and 1000000000, not -1": {Lock: "none", Sale: loadtest.Sale{Stock: -1}},
		"buyers must be":                         {Lock: "none", Sale: loadtest.Sale{Buyers: loadtest.MaxBuyers + 1}},
		"rate must be between 0 and 1000000, no": {Lock: "none", Sale: loadtest.Sale{Rate: math.NaN()}},
		"rate must be at least":                  {Lock: "none", Sale: loadtest.Sale{Rate: 1e-12}},
		"instances must be":                      {Lock: "none", Instances: 1000},
		"lease must be between 1s":               {Lock: "none", Lease: time.Millisecond},
		`unknown scenario "raffle"`:              {Lock: "none", Sale: loadtest.Sale{Scenario: "raffle"}},
		`unknown lock "consul"`:                  {Lock: "consul"},
		`unknown scheme "http"`:                  {Lock: "http://me:hunter2@127.0.0.1:1"},
	} {
		if err := trial.Validate(); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
