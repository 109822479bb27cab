// Package compare runs contenders in turn, several times over, and prints medians, spread and ratios.
package compare

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"
)

// A Sample is what one run measured.
type Sample struct {
	Rate          float64 // operations a second
	P50, P99, Max time.Duration
	Fairness      float64 // Jain's index, or zero where it means nothing
}

// NewSample summarises the latency of every operation of a run. It sorts latencies.
func NewSample(latencies []time.Duration, elapsed time.Duration) Sample {
	if len(latencies) == 0 {
		return Sample{}
	}
	slices.Sort(latencies)
	last := len(latencies) - 1
	return Sample{
		Rate: float64(len(latencies)) / elapsed.Seconds(),
		P50:  latencies[last/2], P99: latencies[last*99/100], Max: latencies[last],
	}
}

// Jain returns 1 if all the shares are equal, and 1/n if one of n has everything.
func Jain(shares []int) float64 {
	var sum, squares float64
	for _, share := range shares {
		sum += float64(share)
		squares += float64(share) * float64(share)
	}
	if squares == 0 {
		return 0
	}
	return sum * sum / (float64(len(shares)) * squares)
}

// A Contender is one way to do a job. Run does it once, and fails if an invariant was broken.
type Contender struct {
	Name string
	Run  func(context.Context) (Sample, error)
}

// A Row is one load. The first contender is ours, and is compared with each of the others.
type Row struct {
	Title      string
	Contenders []Contender
}

// A Result is all the samples of one contender.
type Result struct {
	Name    string
	Samples []Sample
}

// Run runs each contender repeats times. They take turns, and each round starts with
// the next one, so that neither a slow spell of the machine nor going first favours any.
func (r Row) Run(ctx context.Context, repeats int) ([]Result, error) {
	if repeats < 1 {
		return nil, fmt.Errorf("repeats must be at least 1, not %d", repeats)
	}
	results := make([]Result, len(r.Contenders))
	for round := range repeats {
		for turn := range r.Contenders {
			i := (round + turn) % len(r.Contenders)
			sample, err := r.Contenders[i].Run(ctx)
			if err != nil {
				return nil, fmt.Errorf("%s: %s: %w", r.Title, r.Contenders[i].Name, err)
			}
			results[i] = Result{r.Contenders[i].Name, append(results[i].Samples, sample)}
		}
	}
	return results, nil
}

// Report runs the row and prints its table.
func (r Row) Report(ctx context.Context, repeats int, out io.Writer) error {
	results, err := r.Run(ctx, repeats)
	if err != nil {
		return err
	}
	_, err = io.WriteString(out, Table(r.Title, results))
	return err
}
