package labs_test

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/labs"
	"github.com/seckill/seckill/labs/stage"
)

// findings pins how each act ends, since a mistake could break its rule for the wrong reason.
func findings() map[string][]string {
	const oversold, soldOne = "BROKEN: 2 sold from a stock of 1", "HELD: 1 sold from a stock of 1"
	const bothInside, noWait = "BROKEN: A and B are both inside", "HELD: the stock is right, and B did not wait for A"
	return map[string][]string{
		"race":          {oversold, soldOne, oversold, soldOne},
		"no-expiry":     {"BROKEN: A is dead, its second is over, and the lock belongs to A", "HELD: A is dead, its second is over, and the lock belongs to B"},
		"wrong-unlock":  {"BROKEN: A deleted B's lock", "HELD: A's late unlock did nothing"},
		"watchdog":      {"BROKEN: B is in", "HELD: B had to wait"},
		"frozen-holder": {oversold, soldOne, oversold, soldOne, soldOne},
		"early-unlock":  {oversold, soldOne},
		"failover":      {bothInside, "HELD: only B", bothInside, "HELD: only A", "HELD: only A"},
		"herd":          {"BROKEN: 10 wake-ups for 4 releases", "HELD: 4 wake-ups for 4 releases"},
		"lock-row":      {"BROKEN: B is locked out", "HELD: B has the lock"},
		"no-index":      {"BROKEN: the phone was locked, and the laptop was locked", "HELD: the phone was locked, and the laptop was free"},
		"split-stock":   {"BROKEN: of 1 unit, 0 in stock and 0 sold", "HELD: of 1 unit, 0 in stock and 1 sold"},
		"double-click":  {"BROKEN: Alice ordered 2", "HELD: Alice ordered 1", "HELD: Alice ordered 1"},
		"job-twice":     {"BROKEN: 4 reports for 2 ticks", "HELD: 2 reports for 2 ticks"},
		"needless-lock": {"BROKEN: the stock is right, but B had to wait", noWait, noWait},
	}
}

func TestEveryLabComesOutAsItTeaches(t *testing.T) {
	installed, embedded := newServers(t, false), newServers(t, true)
	var running sync.WaitGroup // labs mostly wait, and t.Parallel would run only one for each core
	defer running.Wait()
	for _, lab := range labs.All() {
		running.Go(func() { t.Run(lab.Name, func(t *testing.T) { checkFindings(t, lab, installed) }) })
		if lab.Needs != "" {
			continue
		}
		running.Go(func() {
			t.Run(lab.Name+" with only Go", func(t *testing.T) {
				if output := checkFindings(t, lab, embedded); regexp.MustCompile(`(?m)^   on .*\d`).MatchString(output) {
					t.Errorf("it used an installed server:\n%s", output)
				}
			})
		})
	}
}

func checkFindings(t *testing.T, lab stage.Lab, servers *stage.Servers) string {
	t.Helper()
	var output strings.Builder
	err := lab.Run(context.WithoutCancel(t.Context()), servers, &output)
	if lab.Needs != "" && errors.Is(err, sandbox.ErrNotInstalled) {
		t.Skip(err)
	}
	got, want := captures(`(?m)^   => (.*)`, output.String()), findings()[lab.Name]
	if err != nil || !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("error %v; want the findings %q in:\n%s", err, want, &output)
	}
	return output.String()
}

func TestALabFailsWhenAnyActEndsOtherwiseThanItSays(t *testing.T) {
	servers := newServers(t, true)
	for i := range labs.All()[0].Acts {
		lab := labs.All()[0]
		if act := &lab.Acts[i]; act.Kind == stage.Mistake {
			act.Kind = stage.Cure
		} else {
			act.Kind = stage.Mistake
		}
		var output strings.Builder
		err := lab.Run(t.Context(), servers, &output)
		if !errors.Is(err, stage.ErrUnexpected) || strings.Count(output.String(), "UNEXPECTED") != 1 {
			t.Errorf("with act %d relabelled: error %v after\n%s", i+1, err, &output)
		}
	}
}

func TestAFailedStepIsAnErrorAndNotAFinding(t *testing.T) {
	for name, test := range map[string]struct {
		step func(*stage.Stage)
		want string
	}{
		"bad SQL":    {func(s *stage.Stage) { s.Database().Exec("A", "UPDATE nowhere SET x = 1") }, "no such table"},
		"no row":     {func(s *stage.Stage) { s.Database("CREATE TABLE t (x INT)").Number("A", "SELECT x FROM t") }, "no row for SELECT x"},
		"bad Redis":  {func(s *stage.Stage) { s.Redis().Do("A", "SETT", "lock") }, "unknown command"},
		"in a crowd": {func(s *stage.Stage) { s.Crowd(3, func(string) { s.Must(errors.New("trampled")) }) }, "trampled"},
	} {
		lab := stage.Lab{Acts: []stage.Act{{Kind: stage.Mistake, Play: func(s *stage.Stage) stage.Finding {
			test.step(s)
			return stage.Holds(false, "as a mistake should")
		}}}}
		if err := lab.Run(t.Context(), newServers(t, true), new(strings.Builder)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want an error with %q", name, err, test.want)
		}
	}
}

func TestTheManualListsEveryLabAndShowsRealOutput(t *testing.T) {
	manual, err := os.ReadFile("../docs/labs.md")
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	var output strings.Builder
	for _, lab := range labs.All() {
		file := strings.ReplaceAll(lab.Name, "-", "_") + ".go"
		if _, err := os.Stat(file); err != nil {
			t.Error(err)
		}
		want = append(want, "[`"+lab.Name+"`](../labs/"+file+") | "+lab.Needs)
		if lab.Name == "wrong-unlock" {
			if err := lab.Run(t.Context(), newServers(t, true), &output); err != nil {
				t.Fatal(err)
			}
		}
	}
	if got := captures("(?m)^\\| (\\[`.*?\\| [\\w ]*?) ?\\|", string(manual)); !slices.Equal(got, want) {
		t.Errorf("the manual lists\n%q\nwant\n%q", got, want)
	}
	times := regexp.MustCompile(` *\d+\.\d{3}s`)
	shown := captures("(?s)```text\n(.*?)```", string(manual))[0]
	if !strings.Contains(times.ReplaceAllString(output.String(), ""), times.ReplaceAllString(shown, "")) {
		t.Errorf("the manual shows\n%s\nwhich is not in\n%s", shown, &output)
	}
}

func newServers(t *testing.T, embedded bool) *stage.Servers {
	servers := &stage.Servers{Embedded: embedded}
	t.Cleanup(func() {
		if err := servers.Close(); err != nil {
			t.Error(err)
		}
	})
	return servers
}

// captures returns the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
