// Package report turns a proof into a page that opens offline: the verdict, the
// sales against the stock, one real race, and the throughput and latency of each run.
package report

import (
	"bytes"
	"embed"
	"errors"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"slices"

	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/phrase"
	"github.com/seckill/seckill/loadtest/traffic"
)

const file = "report.html"

//go:embed report.html report.css
var assets embed.FS

// Write puts report.html in dir and returns its path. Beside it goes Vegeta's own latency plot
// of each run that kept its results. If one of those fails, the report is still written.
func Write(dir string, proof *loadtest.Proof) (path string, err error) {
	view := newPage(proof)
	plotErr := view.addLatencyPlots(dir)
	layout, err := template.New(file).Funcs(template.FuncMap{
		"count": phrase.Number[int], "units": phrase.Number[int64], "rate": phrase.Number[float64], "ms": phrase.Milliseconds,
	}).ParseFS(assets, "*")
	if err != nil {
		return "", err
	}
	var html bytes.Buffer
	if err := layout.Execute(&html, view); err != nil {
		return "", err
	}
	path = filepath.Join(dir, file)
	return path, errors.Join(os.WriteFile(path, html.Bytes(), 0o666), plotErr)
}

type page struct {
	*loadtest.Proof
	Good            bool
	Servers, Advice []string
	Scenarios       []*scenario
}

// A scenario is the runs that played the same sale. Their charts share vertical scales.
type scenario struct {
	Story string
	// Sold and Stock are what this scenario calls those.
	Sold, Stock string
	Runs        []*run
	scales      scales
}

type run struct {
	*loadtest.Result
	Title, Outcome string
	Good           bool
	Notes          []string
	Timeline       *timeline
	// LatencyPlot is the name of a file beside the report, if there is one.
	LatencyPlot string
	scenario    *scenario
}

func newPage(proof *loadtest.Proof) page {
	p := page{Proof: proof, Good: proof.Verdict.Good()}
	p.Servers, p.Advice = phrase.Servers(proof.Runs)
	for _, result := range proof.Runs {
		i := slices.IndexFunc(p.Scenarios, func(s *scenario) bool { return s.Runs[0].Scenario == result.Scenario })
		if i < 0 {
			i, p.Scenarios = len(p.Scenarios), append(p.Scenarios, newScenario(result))
		}
		p.Scenarios[i].add(result)
	}
	return p
}

func (p page) addLatencyPlots(dir string) (failures error) {
	for _, s := range p.Scenarios {
		for _, r := range s.Runs {
			if r.ResultsFile == "" {
				continue
			}
			name := r.Name + "-latency.html"
			if err := writeLatencyPlot(filepath.Join(dir, name), r.Result); err != nil {
				failures = errors.Join(failures, fmt.Errorf("plot %s: %w", r.ResultsFile, err))
			} else {
				r.LatencyPlot = name
			}
		}
	}
	return failures
}

func newScenario(first *loadtest.Result) *scenario {
	s := &scenario{Story: phrase.Story(first), Sold: "sold", Stock: "stock"}
	if first.Scenario == traffic.Transfers {
		s.Sold, s.Stock = "spent", "balance"
	}
	return s
}

func (s *scenario) add(result *loadtest.Result) {
	s.scales.cover(result)
	r := &run{Result: result, Title: phrase.Guard(result.Lock, result.Fence), Notes: phrase.Notes(result), scenario: s}
	r.Outcome, r.Good = phrase.Outcome(result)
	if result.HasTellingRace() {
		r.Timeline = newTimeline(result.Race)
	}
	s.Runs = append(s.Runs, r)
}
