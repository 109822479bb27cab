package live

import (
	"strings"

	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/phrase"
)

// A phase is how far a run has come.
type phase string

const (
	starting phase = "starting"
	selling  phase = "selling"
	audited  phase = "audited"
	stopped  phase = "stopped"
	failed   phase = "failed"
)

// A run is one sale as the page shows it.
type run struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Choice choice `json:"choice"`
	Phase  phase  `json:"phase"`
	// Seconds is how long the sale is expected to last, if that is known.
	Seconds float64 `json:"seconds"`
	// Progress goes by the buyers' replies until the run is audited, and by the stored rows from then on.
	Progress loadtest.Progress `json:"progress"`
	Trail    []point           `json:"trail"`
	Holder   holder            `json:"holder,omitzero"`

	// The rest is known at the end. The Outcome of a run that failed is the reason.
	Outcome   string         `json:"outcome"`
	Good      bool           `json:"good"`
	Committed loadtest.Stats `json:"committed"`
	Notes     []string       `json:"notes"`
	Race      *audit.Race    `json:"race"`
	Servers   []string       `json:"servers"`
}

// A point is seconds into the sale, and the units sold by then.
type point [2]float64

// trailDetail bounds a trail: its points are at least this share of the time so far apart.
const trailDetail = 1.0 / 200

func newRun(number int, c choice) run {
	c.Name = strings.TrimSpace(c.Name)
	r := run{Number: number, Title: phrase.Guard(c.Lock, c.Fence), Choice: c, Phase: starting, Progress: loadtest.Progress{Stock: c.Stock}, Trail: []point{{}}}
	if !c.FlatOut {
		r.Seconds = float64(c.Buyers) / slowRate
	}
	return r
}

func (r *run) playing() bool { return r.Phase == starting || r.Phase == selling }

func (r *run) advance(progress loadtest.Progress) {
	r.Holder = r.Holder.next(r.Progress, progress)
	r.Phase, r.Progress = selling, progress
	if progress.Seconds-r.Trail[len(r.Trail)-1][0] >= progress.Seconds*trailDetail {
		r.Trail = append(r.Trail, point{progress.Seconds, float64(progress.Sold)})
	}
}

func (r *run) conclude(result *loadtest.Result) {
	r.Phase, r.Seconds, r.Committed, r.Race, r.Notes = audited, result.Seconds, result.Committed, result.Race, phrase.Notes(result)
	r.Progress.Sold, r.Progress.Strikes = result.Sold, result.Strikes
	r.Outcome, r.Good = phrase.Outcome(result)
	r.Servers, _ = phrase.Servers([]*loadtest.Result{result})
	r.Trail = []point{{}}
	for _, sample := range result.Series {
		r.Trail = append(r.Trail, point{sample.Seconds, float64(sample.Sold)})
	}
}
