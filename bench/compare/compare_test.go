package compare_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/seckill/seckill/bench/compare"
)

func TestContendersTakeTurnsAndMediansAreCompared(t *testing.T) {
	var order string
	contender := func(name string, rates ...float64) compare.Contender {
		return compare.Contender{Name: name, Run: func(context.Context) (compare.Sample, error) {
			rate := rates[strings.Count(order, name)]
			order += name
			return compare.Sample{Rate: rate, P99: time.Millisecond, Max: time.Duration(rate) * time.Millisecond}, nil
		}}
	}
	var out strings.Builder
	row := compare.Row{Title: "load", Contenders: []compare.Contender{contender("a", 900, 100, 300), contender("b", 100, 120, 50)}}
	if err := row.Report(t.Context(), 3, &out); err != nil || order != "abbaab" {
		t.Fatalf("ran %s: %v", order, err)
	}
	table := strings.Join(strings.Fields(out.String()), " ")
	for _, want := range []string{"| a | 300 | 100 to 900 | 0.00 | 1.00 | 900.00 |", "| 3.00x | 1x |"} {
		if !strings.Contains(table, want) {
			t.Errorf("no %q in\n%s", want, &out)
		}
	}
}

func TestABrokenInvariantFailsTheRow(t *testing.T) {
	broken := errors.New("two holders")
	row := compare.Row{Contenders: []compare.Contender{{Run: func(context.Context) (compare.Sample, error) { return compare.Sample{}, broken }}}}
	if err := row.Report(t.Context(), 5, io.Discard); !errors.Is(err, broken) {
		t.Fatal(err)
	}
}

func TestSampleAndFairness(t *testing.T) {
	var latencies []time.Duration
	for i := range time.Duration(101) {
		latencies = append(latencies, 100-i)
	}
	if got, want := compare.NewSample(latencies, time.Second), (compare.Sample{Rate: 101, P50: 50, P99: 99, Max: 100}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
	if even, greedy := compare.Jain([]int{3, 3, 3, 3}), compare.Jain([]int{9, 0, 0, 0}); even != 1 || greedy != 0.25 {
		t.Errorf("even shares give %v, and one taking all gives %v", even, greedy)
	}
}
