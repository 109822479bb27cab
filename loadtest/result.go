package loadtest

import (
	"slices"

	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/traffic"
)

// A Verdict is the judgement of one run or of a whole proof.
type Verdict string

// The verdicts.
const (
	// Proved is a proof whose controls oversold and whose other runs held.
	Proved Verdict = "proved"
	// Held is a run that broke no invariant, or an attack, which has no control.
	Held Verdict = "held"
	// Broke is a run that broke an invariant, and was expected to.
	Broke Verdict = "broke"
	// Violated is a run that should have held and did not, or a proof with such a run.
	Violated Verdict = "violated"
	// Inconclusive means that nothing was shown: a control did not oversell, or a fault missed.
	Inconclusive Verdict = "inconclusive"
)

// Good reports whether the verdict is the one that was hoped for.
func (v Verdict) Good() bool { return v == Proved || v == Held }

// A Result is what one sale came to. For transfers, the stock is the account's
// opening balance, and what is sold is what left the account.
type Result struct {
	// Name is unique in a proof, and is that of the Vegeta attack.
	Name      string           `json:"name"`
	Scenario  traffic.Scenario `json:"scenario"`
	Lock      string           `json:"lock"`
	Fence     bool             `json:"fence"`
	Instances int              `json:"instances"`
	// A Control must oversell for its proof to show anything.
	Control bool `json:"control"`
	// ShouldHold is true if the design promises that this run breaks no invariant.
	ShouldHold   bool    `json:"should_hold"`
	LeaseSeconds float64 `json:"lease_s"`
	Database     Server  `json:"database"`
	LockStore    Server  `json:"lock_store"`
	// Subject is the id of the product or the account.
	Subject string `json:"subject"`

	Verdict Verdict `json:"verdict"`
	// Stock, Restocked, Sold and Left come from the stored rows.
	Stock         int64             `json:"stock"`
	Restocked     int64             `json:"restocked"`
	Sold          int64             `json:"sold"`
	Left          int64             `json:"left"`
	Oversold      int64             `json:"oversold"`
	FenceRefusals int64             `json:"fence_refusals"`
	Violations    []audit.Violation `json:"violations"`
	// Race is one lost update from this run, if it had any.
	Race *audit.Race `json:"counterexample,omitempty"`

	Buyers int `json:"buyers"`
	// Rate is the buyers a second that were asked for, 0 being flat out, and AchievedRate those that came.
	Rate         float64 `json:"rate"`
	AchievedRate float64 `json:"achieved_rate"`
	// Requests counts every attempt of every kind.
	Requests int     `json:"requests"`
	Seconds  float64 `json:"seconds"`
	// Committed, Refused and Failed divide the purchases or transfers by their last reply: 2xx, 409, or neither.
	Committed Stats `json:"committed"`
	Refused   Stats `json:"refused"`
	Failed    Stats `json:"failed"`
	// LongestGap is the longest that nothing was sold while an eventual winner was waiting.
	LongestGap float64  `json:"longest_gap_s"`
	Strikes    []Strike `json:"faults"`
	Series     []Sample `json:"series"`
	// ResultsFile holds every attempt, for the vegeta command.
	ResultsFile string `json:"results_file,omitempty"`
}

// Supplied is the units that could rightly be sold.
func (r *Result) Supplied() int64 { return r.Stock + r.Restocked }

// newResult fills in what the replies and the stored outcome say.
func newResult(load traffic.Load, tally *tally, calls []*traffic.Call, stored audit.Outcome) *Result {
	r := &Result{
		Name: load.Name, Scenario: load.Scenario, Subject: load.Subject, Buyers: load.Buyers, Rate: load.Rate,
		Stock: stored.Initial, Restocked: stored.Restocked, Sold: stored.Sold(), Left: stored.Left,
		Strikes:    tally.snapshot().Strikes,
		Violations: slices.Concat(audit.Replies(calls, stored), tally.violations),
	}
	r.Oversold = max(0, r.Sold-r.Supplied())
	if load.Scenario == traffic.Checkout {
		r.Violations = append(r.Violations, audit.Expired(stored)...)
	}
	r.measure(tally.began, calls, stored)
	for i, strike := range r.Strikes {
		soldSince := func(c *traffic.Call) bool { return c.Won() && c.Received.Sub(tally.began).Seconds() > strike.Start }
		if strike.Hit && !slices.ContainsFunc(calls, soldSince) {
			r.Strikes[i].Hit, r.Strikes[i].Detail = false, errSaleOver.Error()
		}
	}
	return r
}

// conclude gives the verdict of the run.
func (r *Result) conclude() {
	if r.Violations == nil {
		r.Violations = []audit.Violation{}
	}
	switch broken := len(r.Violations) > 0; {
	case broken && r.ShouldHold:
		r.Verdict = Violated
	case r.Control && r.Oversold == 0, slices.ContainsFunc(r.Strikes, func(s Strike) bool { return !s.Hit }):
		r.Verdict = Inconclusive
	case broken:
		r.Verdict = Broke
	default:
		r.Verdict = Held
	}
}

// HasTellingRace reports a race that is worth showing. That of a run which is merely expected to break would repeat the control's.
func (r *Result) HasTellingRace() bool { return r.Race != nil && (r.Control || r.ShouldHold) }
