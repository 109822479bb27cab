package console

import (
	"fmt"
	"math"
	"strings"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/traffic"
)

// The outcome is padded apart from the rest, since its colour codes take no room.
const (
	rowFormat    = "  %-9s %-5s %6s  %s %11s %10s %6s %6s  %s"
	outcomeWidth = 25
	noteIndent   = "      "
)

// Row prints a run, under a new heading if its scenario differs from the last.
func (p *Printer) Row(r *loadtest.Result) {
	p.Status("")
	if r.Scenario != p.scenario {
		p.heading(r)
	}
	lock, fence := r.Lock, onOff(r.Fence)
	if r.Lock == loadtest.UnknownLock {
		lock, fence = "?", "?"
	}
	outcome, colour := describe(r)
	p.row(lock, fence, number(r.Sold), p.paint(colour, fmt.Sprintf("%-*s", outcomeWidth, outcome)),
		rate(r.Committed), rate(r.Refused), milliseconds(r.Committed.P50), milliseconds(r.Committed.P99), ranOn(r))
	p.notes(r)
}

func (p *Printer) row(cells ...any) {
	p.printf("%s\n", strings.TrimRight(fmt.Sprintf(rowFormat, cells...), " "))
}

func (p *Printer) heading(r *loadtest.Result) {
	if p.scenario != "" {
		p.printf("\n")
	}
	p.scenario = r.Scenario
	story := map[traffic.Scenario]string{
		traffic.Seckill:   "Flash sale: %s buyers race for %s units, on %s",
		traffic.Mixed:     "Orders: %s buyers want 1 to 3 each of %s units, on %s",
		traffic.Duplicate: "Double clicks: %s buyers click 4 times each for %s units, on %s",
		traffic.Transfers: "Money: %s transfers of 1 race for a balance of %s, on %s",
		traffic.Checkout:  "Checkout: %s buyers race for %s units and restocks, then pay, cancel or leave, on %s",
	}[r.Scenario]
	instances, count := number(r.Instances)+" instances", "Sold"
	if r.Instances == 1 {
		instances = "1 instance"
	}
	if r.Lock == loadtest.UnknownLock {
		instances = r.Subject
	}
	if r.Scenario == traffic.Transfers {
		count = "Spent"
	}
	p.paragraph("", fmt.Sprintf(story, number(r.Buyers), number(r.Stock), instances))
	p.printf("\n")
	p.row("Lock", "Fence", count, fmt.Sprintf("%-*s", outcomeWidth, "Outcome"), "Committed/s", "Refused/s", "p50 ms", "p99 ms", "Ran on")
}

// describe says in a few words how a run came out.
func describe(r *loadtest.Result) (outcome, colour string) {
	switch {
	case r.Oversold > 0 && r.Scenario == traffic.Transfers:
		return "OVERDRAWN by " + number(r.Oversold), red
	case r.Oversold > 0:
		return "OVERSOLD by " + number(r.Oversold), red
	case len(r.Violations) > 0:
		return "RECORDS DISAGREE", red
	case !r.ShouldHold:
		return "no race this time", red
	}
	if outcome = "exact"; r.Left > 0 {
		outcome = number(r.Left) + " left"
	}
	switch {
	case r.FenceRefusals == 1:
		outcome += ", 1 fence refusal"
	case r.Fence:
		outcome += ", " + number(r.FenceRefusals) + " fence refusals"
	}
	return outcome, green
}

func ranOn(r *loadtest.Result) string {
	if r.LockStore.Product == "" {
		return r.Database.Product
	}
	return r.Database.Product + " + " + r.LockStore.Product
}

// notes prints what a row has no room for.
func (p *Printer) notes(r *loadtest.Result) {
	if r.Restocked > 0 && r.ShouldHold {
		p.paragraph(noteIndent, fmt.Sprintf("restocks brought the stock to %s", number(r.Supplied())))
	}
	for _, strike := range r.Strikes {
		lead := fmt.Sprintf("%s%4.1f s to %4.1f s: ", noteIndent, strike.Start, strike.End)
		if !strike.Hit {
			lead += string(strike.Fault) + " MISSED: "
		}
		p.paragraph(lead, strike.Detail)
	}
	if len(r.Strikes) > 0 {
		p.paragraph(noteIndent, fmt.Sprintf("longest gap in sales: %.1f s, with a lease of %g s", r.LongestGap, r.LeaseSeconds))
	}
	const shortfall = 0.95
	if len(r.Strikes) == 0 && r.AchievedRate < shortfall*r.Rate {
		p.paragraph(noteIndent, fmt.Sprintf("only %s of the %s buyers a second could be sent", number(r.AchievedRate), number(r.Rate)))
	}
	if r.Failed.Count > 0 {
		p.paragraph(noteIndent, number(r.Failed.Count)+" requests got no decision")
	}
	if r.ShouldHold {
		for _, violation := range r.Violations {
			p.paragraph(noteIndent+"VIOLATION of ", violation.String())
		}
	}
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func number[T int | int64 | float64](n T) string {
	return message.NewPrinter(language.English).Sprint(int64(math.Round(float64(n))))
}

func rate(s loadtest.Stats) string {
	if s.Count == 0 {
		return "-"
	}
	return number(s.PerSecond)
}

func milliseconds(ms float64) string {
	if ms < 10 {
		return fmt.Sprintf("%.1f", ms)
	}
	return number(ms)
}
