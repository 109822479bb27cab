package compare

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
)

// Median returns the median of each figure, except that Max is the worst of all the runs.
func (r Result) Median() Sample {
	return Sample{
		Rate:     median(r.rates()),
		P50:      median(sorted(r, func(s Sample) time.Duration { return s.P50 })),
		P99:      median(sorted(r, func(s Sample) time.Duration { return s.P99 })),
		Max:      slices.Max(sorted(r, func(s Sample) time.Duration { return s.Max })),
		Fairness: median(sorted(r, func(s Sample) float64 { return s.Fairness })),
	}
}

func (r Result) rates() []float64 { return sorted(r, func(s Sample) float64 { return s.Rate }) }

type figure interface{ float64 | time.Duration }

func sorted[F figure](r Result, of func(Sample) F) []F {
	figures := make([]F, len(r.Samples))
	for i, sample := range r.Samples {
		figures[i] = of(sample)
	}
	slices.Sort(figures)
	return figures
}

func median[F figure](sorted []F) F {
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// Table returns results as a Markdown table that also reads well in a terminal. Its
// last two columns divide the first result's rate and p99 by those of each other.
func Table(title string, results []Result) string {
	var text strings.Builder
	text.WriteString("### " + title + "\n\n")
	table := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(cells ...string) { _, _ = fmt.Fprintf(table, "| %s\t|\n", strings.Join(cells, "\t| ")) } // memory cannot fail

	heads := []string{"", "per second", "slowest to fastest run", "p50 ms", "p99 ms", "worst ms", "fairness", "our rate", "our p99"}
	line(heads...)
	line(slices.Repeat([]string{"---"}, len(heads))...)
	ours := results[0].Median()
	for i, result := range results {
		m, rates := result.Median(), result.rates()
		var fairness, rateRatio, p99Ratio string
		if m.Fairness > 0 {
			fairness = fmt.Sprintf("%.2f", m.Fairness)
		}
		if i > 0 {
			rateRatio, p99Ratio = fmt.Sprintf("%.2fx", ours.Rate/m.Rate), fmt.Sprintf("%.3gx", float64(ours.P99)/float64(m.P99))
		}
		line(result.Name, fmt.Sprintf("%.0f", m.Rate), fmt.Sprintf("%.0f to %.0f", rates[0], rates[len(rates)-1]),
			milliseconds(m.P50), milliseconds(m.P99), milliseconds(m.Max), fairness, rateRatio, p99Ratio)
	}
	_ = table.Flush()
	return text.String() + "\n"
}

func milliseconds(d time.Duration) string { return fmt.Sprintf("%.2f", d.Seconds()*1000) }
