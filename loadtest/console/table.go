package console

import (
	"fmt"
	"strings"

	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/phrase"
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
	outcome, good := phrase.Outcome(r)
	colour := red
	if good {
		colour = green
	}
	p.row(lock, fence, phrase.Number(r.Sold), p.paint(colour, fmt.Sprintf("%-*s", outcomeWidth, outcome)),
		rate(r.Committed), rate(r.Refused), phrase.Milliseconds(r.Committed.P50), phrase.Milliseconds(r.Committed.P99), ranOn(r))
	for _, note := range phrase.Notes(r) {
		p.paragraph(noteIndent, note)
	}
}

func (p *Printer) row(cells ...any) {
	p.printf("%s\n", strings.TrimRight(fmt.Sprintf(rowFormat, cells...), " "))
}

func (p *Printer) heading(r *loadtest.Result) {
	if p.scenario != "" {
		p.printf("\n")
	}
	p.scenario = r.Scenario
	count := "Sold"
	if r.Scenario == traffic.Transfers {
		count = "Spent"
	}
	p.paragraph("", phrase.Story(r))
	p.printf("\n")
	p.row("Lock", "Fence", count, fmt.Sprintf("%-*s", outcomeWidth, "Outcome"), "Committed/s", "Refused/s", "p50 ms", "p99 ms", "Ran on")
}

func ranOn(r *loadtest.Result) string {
	if r.LockStore.Product == "" {
		return r.Database.Product
	}
	return r.Database.Product + " + " + r.LockStore.Product
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func rate(s loadtest.Stats) string {
	if s.Count == 0 {
		return "-"
	}
	return phrase.Number(s.PerSecond)
}
