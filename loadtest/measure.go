package loadtest

import (
	"math"
	"slices"
	"time"

	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/traffic"
)

// Stats describe calls with one kind of outcome, since quick refusals would flatter the wins.
// Latencies are exact, and run from a call's first attempt to its last reply.
type Stats struct {
	Count int `json:"count"`
	// PerSecond is over the time in which there were such calls.
	PerSecond float64 `json:"per_second"`
	P50       float64 `json:"p50_ms"`
	P99       float64 `json:"p99_ms"`
}

// A Sample is one of the equal slices of a run.
type Sample struct {
	// Seconds is the time of its end, and Sold and Stock are the units sold and supplied by then.
	Seconds float64 `json:"seconds"`
	Sold    int64   `json:"sold"`
	Stock   int64   `json:"stock"`
	// These are of the calls that ended in the slice.
	Committed Stats `json:"committed"`
	Refused   Stats `json:"refused"`
	Failed    Stats `json:"failed"`
}

const samples = 60

// measure fills in the rates, the latencies and the series.
func (r *Result) measure(began time.Time, calls []*traffic.Call, stored audit.Outcome) {
	var purchases []*traffic.Call
	for _, c := range calls {
		r.Requests += c.Attempts
		r.Seconds = max(r.Seconds, c.Received.Sub(began).Seconds())
		if c.Takes() {
			purchases = append(purchases, c)
		}
	}
	won, refused, failed := byOutcome(purchases)
	r.Committed, r.Refused, r.Failed = summarize(won, span(won)), summarize(refused, span(refused)), summarize(failed, span(failed))
	r.LongestGap = longestGap(won).Seconds()
	if len(purchases) > 0 {
		last := slices.MaxFunc(purchases, func(a, b *traffic.Call) int { return a.Sent.Compare(b.Sent) })
		r.AchievedRate = perSecond(r.Buyers, last.Sent.Sub(began))
	}
	r.Series = series(began, time.Duration(r.Seconds*float64(time.Second))/samples+1, calls, stored)
}

func byOutcome(calls []*traffic.Call) (won, refused, failed []*traffic.Call) {
	for _, c := range calls {
		switch {
		case c.Echoes():
		case c.Won():
			won = append(won, c)
		case c.Takes() && c.Refused():
			refused = append(refused, c)
		case c.Takes():
			failed = append(failed, c)
		}
	}
	return won, refused, failed
}

func span(calls []*traffic.Call) time.Duration {
	if len(calls) == 0 {
		return 0
	}
	first := slices.MinFunc(calls, func(a, b *traffic.Call) int { return a.Sent.Compare(b.Sent) })
	return slices.MaxFunc(calls, byReply).Received.Sub(first.Sent)
}

func byReply(a, b *traffic.Call) int { return a.Received.Compare(b.Received) }

func perSecond(count int, over time.Duration) float64 {
	if over <= 0 {
		return 0
	}
	return math.Round(10*float64(count)/over.Seconds()) / 10
}

func summarize(calls []*traffic.Call, over time.Duration) Stats {
	if len(calls) == 0 {
		return Stats{}
	}
	latencies := make([]time.Duration, len(calls))
	for i, c := range calls {
		latencies[i] = c.Latency()
	}
	slices.Sort(latencies)
	percentile := func(p int) float64 { return float64(latencies[(len(latencies)*p+99)/100-1].Microseconds()) / 1000 }
	return Stats{Count: len(calls), PerSecond: perSecond(len(calls), over), P50: percentile(50), P99: percentile(99)}
}

// longestGap leaves out the times when nobody who could be served was waiting, such as after a sell-out.
func longestGap(won []*traffic.Call) (longest time.Duration) {
	won = slices.SortedFunc(slices.Values(won), byReply)
	var waitingSince time.Time
	for i, c := range slices.Backward(won) {
		if waitingSince.IsZero() || c.Sent.Before(waitingSince) {
			waitingSince = c.Sent
		}
		from := waitingSince
		if i > 0 && won[i-1].Received.After(from) {
			from = won[i-1].Received
		}
		longest = max(longest, c.Received.Sub(from))
	}
	return longest
}

// series counts a unit as sold from when its buyer was told, or the end if they never
// were, until its order was closed. So it passes the stock only if the shop did.
func series(began time.Time, width time.Duration, calls []*traffic.Call, stored audit.Outcome) []Sample {
	slice := func(at time.Time) int { return min(max(int(at.Sub(began)/width), 0), samples-1) }
	all := make([]Sample, samples)
	ended := make([][]*traffic.Call, samples)
	told := map[string]int{}
	for _, c := range calls {
		i := slice(c.Received)
		ended[i] = append(ended[i], c)
		if _, seen := told[c.ID]; c.Won() && !seen {
			told[c.ID] = i
		} else if c.Kind == traffic.Restock && c.Succeeded() {
			all[slice(c.Sent)].Stock += c.Quantity
		}
	}
	for _, record := range stored.Records {
		sold, seen := told[record.ID]
		if !seen {
			sold = samples - 1
		}
		if all[sold].Sold += record.Quantity; !record.Live() {
			all[max(sold, slice(record.ClosedAt))].Sold -= record.Quantity
		}
	}
	before := Sample{Stock: stored.Initial}
	for i := range all {
		won, refused, failed := byOutcome(ended[i])
		all[i] = Sample{
			Seconds: (time.Duration(i+1) * width).Seconds(), Sold: before.Sold + all[i].Sold, Stock: before.Stock + all[i].Stock,
			Committed: summarize(won, width), Refused: summarize(refused, width), Failed: summarize(failed, width),
		}
		before = all[i]
	}
	return all
}
