package live

import (
	"testing"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/loadtest"
)

func TestTheHolderIsFollowedThroughAKill(t *testing.T) {
	type gauges struct {
		sold   int64
		held   int
		killed bool
	}
	var (
		got    holder
		before loadtest.Progress
	)
	for _, step := range []struct {
		why     string
		seconds float64
		a, b    gauges
		want    string
	}{
		{"a job's lock is not the product's", 0.1, gauges{held: 1}, gauges{}, " "},
		{"both sold, and one is seen holding", 0.2, gauges{sold: 5}, gauges{sold: 5, held: 1}, "b running"},
		{"between two waves", 0.3, gauges{sold: 5}, gauges{sold: 5}, "b running"},
		{"killed", 1.1, gauges{killed: true}, gauges{sold: 6}, "a killed"},
		{"restarted, and its old lease stands", 2.5, gauges{}, gauges{sold: 6, held: 1}, "a killed"},
		{"the lease has ended", 4.1, gauges{}, gauges{sold: 9}, "b running"},
		{"sold out", 5, gauges{}, gauges{sold: 9}, " "},
	} {
		now := loadtest.Progress{Seconds: step.seconds, Strikes: []loadtest.Strike{{Fault: loadtest.Kill, Start: 1}}}
		for i, g := range []gauges{step.a, step.b} {
			state := map[bool]fleet.State{false: fleet.Running, true: fleet.Killed}[g.killed]
			now.Instances = append(now.Instances, loadtest.InstanceState{Name: "ab"[i : i+1], State: state, Sold: g.sold, Held: g.held})
		}
		if got, before = got.next(before, now), now; got.Name+" "+string(got.State) != step.want {
			t.Errorf("%s: got %+v, want %q", step.why, got, step.want)
		}
	}
}
