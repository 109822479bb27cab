// Package phrase puts results into words, the same for the terminal, the report and the live page.
package phrase

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/traffic"
)

// Number rounds to a whole number, and groups its digits.
func Number[T int | int64 | float64](n T) string {
	return message.NewPrinter(language.English).Sprint(int64(math.Round(float64(n))))
}

// Milliseconds keeps a decimal where it matters.
func Milliseconds(ms float64) string {
	if ms < 10 {
		return fmt.Sprintf("%.1f", ms)
	}
	return Number(ms)
}

// Guard names what stands between the buyers and the stock.
func Guard(lock string, fence bool) string {
	name := cmp.Or(map[string]string{
		loadtest.NoLock: "No lock", loadtest.LocalLock: "Local mutex", loadtest.UnknownLock: "The deployment",
		loadtest.Redis: "Redis", loadtest.ZooKeeper: "ZooKeeper", loadtest.MySQL: "MySQL", loadtest.Redlock: "Redlock",
	}[lock], lock)
	if fence {
		return name + " + fence"
	}
	return name
}

// Story says what sale a run played.
func Story(r *loadtest.Result) string {
	story := map[traffic.Scenario]string{
		traffic.Seckill:   "Flash sale: %s buyers race for %s units, on %s",
		traffic.Mixed:     "Orders: %s buyers want 1 to 3 each of %s units, on %s",
		traffic.Duplicate: "Double clicks: %s buyers click 4 times each for %s units, on %s",
		traffic.Transfers: "Money: %s transfers of 1 race for a balance of %s, on %s",
		traffic.Checkout:  "Checkout: %s buyers race for %s units and restocks, then pay, cancel or leave, on %s",
	}[r.Scenario]
	instances := Number(r.Instances) + " instances"
	if r.Instances == 1 {
		instances = "1 instance"
	}
	if r.Lock == loadtest.UnknownLock {
		instances = r.Subject
	}
	return fmt.Sprintf(story, Number(r.Buyers), Number(r.Stock), instances)
}

// Outcome says in a few words how a run came out. A run that held only by luck is not good.
func Outcome(r *loadtest.Result) (outcome string, good bool) {
	switch {
	case r.Oversold > 0 && r.Scenario == traffic.Transfers:
		return "OVERDRAWN by " + Number(r.Oversold), false
	case r.Oversold > 0:
		return "OVERSOLD by " + Number(r.Oversold), false
	case len(r.Violations) > 0:
		return "RECORDS DISAGREE", false
	case !r.ShouldHold:
		return "no race this time", false
	}
	if outcome = "exact"; r.Left > 0 {
		outcome = Number(r.Left) + " left"
	}
	switch {
	case r.FenceRefusals == 1:
		outcome += ", 1 fence refusal"
	case r.Fence:
		outcome += ", " + Number(r.FenceRefusals) + " fence refusals"
	}
	return outcome, true
}

// Notes are what else is worth knowing of a run: its faults, and whatever went wrong.
func Notes(r *loadtest.Result) (notes []string) {
	note := func(format string, args ...any) { notes = append(notes, fmt.Sprintf(format, args...)) }
	if r.Restocked > 0 && r.ShouldHold {
		note("restocks brought the stock to %s", Number(r.Supplied()))
	}
	for _, strike := range r.Strikes {
		missed := ""
		if !strike.Hit {
			missed = string(strike.Fault) + " MISSED: "
		}
		note("%.1f s to %.1f s: %s%s", strike.Start, strike.End, missed, strike.Detail)
	}
	if len(r.Strikes) > 0 {
		note("longest gap in sales: %.1f s, with a lease of %g s", r.LongestGap, r.LeaseSeconds)
	}
	const shortfall = 0.95
	if len(r.Strikes) == 0 && r.AchievedRate < shortfall*r.Rate {
		note("only %s of the %s buyers a second could be sent", Number(r.AchievedRate), Number(r.Rate))
	}
	if r.Failed.Count > 0 {
		note("%s requests got no decision", Number(r.Failed.Count))
	}
	if r.ShouldHold {
		for _, violation := range r.Violations {
			note("VIOLATION of %s", violation)
		}
	}
	return notes
}

// Servers lists what the runs ran on, and how to get the real thing in place of any stand-in.
func Servers(runs []*loadtest.Result) (names, advice []string) {
	for _, r := range runs {
		for _, server := range []loadtest.Server{r.Database, r.LockStore} {
			if server.Name == "" || slices.Contains(names, server.Name) {
				continue
			}
			if names = append(names, server.Name); server.Advice != "" {
				advice = append(advice, server.Advice)
			}
		}
	}
	return names, advice
}
