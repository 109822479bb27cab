// Package stage runs a lab: it starts private servers, sends them each step of
// a script, and prints every command beside the reply that it really got.
//
// A script is ordinary code that runs from top to bottom, so its actors take
// their turns in the same order every time. It handles no errors: like t.Fatal
// in a test, a step that cannot be taken ends the lab.
package stage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/mitchellh/go-wordwrap"
)

// A Lab is one lesson: a rule, the mistakes that break it, and the cures that keep it.
type Lab struct {
	Name  string
	Title string
	Needs string // the servers for which nothing embedded can stand in
	Story string
	Rule  string
	Acts  []Act
	Moral string
}

// An Act is one run of a script, on fresh data.
type Act struct {
	Kind  Kind
	Title string
	Play  func(*Stage) Finding
}

// Kind says what an act should do to the rule.
type Kind string

// The kinds of act. Half a cure keeps the rule, in an order of events that happens to suit it.
const (
	Mistake   Kind = "MISTAKE"
	HalfACure Kind = "HALF A CURE"
	Cure      Kind = "CURE"
)

// A Finding is what an act did to the rule.
type Finding struct {
	held     bool
	evidence string
}

// Holds is the finding that the rule held, or did not, with the evidence.
func Holds(held bool, format string, args ...any) Finding {
	return Finding{held, fmt.Sprintf(format, args...)}
}

// ErrUnexpected means that a mistake did not break the rule, or that a cure did.
var ErrUnexpected = errors.New("the lab did not come out as it teaches")

// Run plays every act and writes the lesson to out.
func (l Lab) Run(ctx context.Context, servers *Servers, out io.Writer) error {
	fmt.Fprintf(out, "%s: %s\n\n%s\n\n%s\n", l.Name, l.Title, wrap(l.Story), wrap("The rule: "+l.Rule))
	var outcome error
	scriptsShown := map[Script]bool{}
	for i, act := range l.Acts {
		heading := fmt.Sprintf("%d. %s: %s", i+1, act.Kind, act.Title)
		s := &Stage{ctx: ctx, servers: servers, timeline: timeline{out: out, heading: heading, scriptsShown: scriptsShown}}
		finding, err := s.play(act)
		if err != nil {
			return fmt.Errorf("lab %s, act %d: %w", l.Name, i+1, err)
		}
		verdict := map[bool]string{true: "HELD", false: "BROKEN"}[finding.held]
		s.timeline.conclude(verdict + ": " + finding.evidence)
		if finding.held == (act.Kind == Mistake) {
			s.timeline.conclude("UNEXPECTED: a mistake should break the rule, and a cure should keep it")
			outcome = ErrUnexpected
		}
	}
	if outcome == nil {
		fmt.Fprintf(out, "\n%s\n", wrap(l.Moral))
	}
	return outcome
}

// wrap lays a paragraph out for a terminal, however it was broken in the source.
func wrap(paragraph string) string {
	const width = 90
	return wordwrap.WrapString(strings.Join(strings.Fields(paragraph), " "), width)
}
