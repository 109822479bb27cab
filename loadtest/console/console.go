// Package console prints a proof for a person: a table that grows by a row with
// each run, a line of progress on a terminal, and the verdict last.
package console

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"

	"github.com/mitchellh/go-wordwrap"

	"golang.org/x/term"

	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/phrase"
	"github.com/seckill/seckill/loadtest/traffic"
)

// Width is the most columns that a line takes, unless one word is longer.
const Width = 110

// A Printer prints one proof. It is not safe for concurrent use.
type Printer struct {
	out      io.Writer
	terminal *os.File // for progress, or nil
	colour   bool
	shown    int // the length of the progress line that is on the terminal
	scenario traffic.Scenario
}

// New prints to out, and shows progress on status if that is a terminal.
func New(out io.Writer, status *os.File) *Printer {
	p := &Printer{out: out}
	if status != nil && term.IsTerminal(int(status.Fd())) {
		p.terminal = status
	}
	// The classic Windows console would print the escape codes.
	if file, ok := out.(*os.File); ok && runtime.GOOS != "windows" && os.Getenv("NO_COLOR") == "" {
		p.colour = term.IsTerminal(int(file.Fd()))
	}
	return p
}

// Status replaces the line of progress. An empty text clears it.
func (p *Printer) Status(text string) {
	if p.terminal == nil {
		return
	}
	if columns, _, err := term.GetSize(int(p.terminal.Fd())); err == nil && columns > 0 && len(text) >= columns {
		text = text[:columns-1] // a line that wraps cannot be overwritten
	}
	_, _ = fmt.Fprintf(p.terminal, "\r%*s\r%s", p.shown, "", text)
	p.shown = len(text)
}

// Progress shows a sale so far.
func (p *Printer) Progress(now loadtest.Progress) {
	const cells = 20
	filled := int(min(max(cells*now.Sold/max(now.Stock, 1), 0), cells))
	parts := []string{fmt.Sprintf("  %s [%-*s] %s of %s, %s refused, %.1f s",
		now.Name, cells, strings.Repeat("#", filled), phrase.Number(now.Sold), phrase.Number(now.Stock), phrase.Number(now.Refused), now.Seconds)}
	for _, strike := range now.Strikes {
		if strike.End == 0 {
			parts = append(parts, string(strike.Fault))
		}
	}
	p.Status(strings.Join(parts, ", "))
}

// Conclude prints what follows the tables.
func (p *Printer) Conclude(proof *loadtest.Proof) {
	p.Status("")
	for _, skipped := range proof.Skipped {
		p.paragraph(fmt.Sprintf("  %-9s not run. ", skipped.Lock), skipped.Reason)
	}
	p.printf("\n")
	p.servers(proof.Runs)
	p.counterexample(proof.Runs)
	verdict, colour := strings.ToUpper(string(proof.Verdict)), red
	if proof.Verdict.Good() {
		colour = green
	}
	lines := wrap(verdict+". ", proof.Reason)
	p.printf("%s%s\n", p.paint(colour, verdict), strings.TrimPrefix(lines, verdict))
}

func (p *Printer) servers(runs []*loadtest.Result) {
	names, advice := phrase.Servers(runs)
	if len(names) == 0 {
		return
	}
	p.paragraph("Servers: ", strings.Join(names, ", ")+".")
	for _, line := range advice {
		p.paragraph("  ", line)
	}
	p.paragraph("", "Counts are from the stored rows, audited against every reply. Latencies are of committed requests.")
	p.printf("\n")
}

// counterexample shows the race of the run that matters most: one that should have held, or else the last control.
func (p *Printer) counterexample(runs []*loadtest.Result) {
	var shown *loadtest.Result
	for _, r := range runs {
		if r.HasTellingRace() && (shown == nil || !shown.ShouldHold) {
			shown = r
		}
	}
	if shown == nil {
		return
	}
	first, second := shown.Race.First, shown.Race.Second
	origin := first.ReadAt
	if second.ReadAt.Before(origin) {
		origin = second.ReadAt
	}
	p.printf("One of the races, from the rows of the run with lock %s and the fence %s:\n", shown.Lock, onOff(shown.Fence))
	for _, w := range []audit.Writer{first, second} {
		p.printf("  %s read a stock of %s at %s ms, and at %s ms sold from it and left %s\n", w.Instance,
			phrase.Number(w.StockRead), phrase.Milliseconds(w.ReadAt.Sub(origin).Seconds()*1000), phrase.Milliseconds(w.WrittenAt.Sub(origin).Seconds()*1000), phrase.Number(w.StockWritten))
	}
	p.printf("\n")
}

const (
	red   = "31"
	green = "32"
)

func (p *Printer) paint(colour, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[1;" + colour + "m" + text + "\x1b[0m"
}

func (p *Printer) printf(format string, args ...any) { _, _ = fmt.Fprintf(p.out, format, args...) }

func (p *Printer) paragraph(lead, text string) { p.printf("%s\n", wrap(lead, text)) }

// wrap breaks text into lines that hang from the end of lead.
func wrap(lead, text string) string {
	lines := wordwrap.WrapString(strings.Join(strings.Fields(text), " "), uint(Width-len(lead)))
	return lead + strings.ReplaceAll(lines, "\n", "\n"+strings.Repeat(" ", len(lead)))
}
