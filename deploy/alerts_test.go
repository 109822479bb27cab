package deploy_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"
)

type rule struct{ Alert, Expr string }

func loadRules(t *testing.T) []rule {
	t.Helper()
	var file struct{ Groups []struct{ Rules []rule } }
	must(t, yaml.Unmarshal([]byte(readFile(t, "alerts.yml")), &file))
	return file.Groups[0].Rules
}

func TestPromtoolAcceptsTheRulesAndTheyPassTheirTests(t *testing.T) {
	t.Parallel()
	needPrograms(t, "promtool")
	for _, arguments := range []string{"check config prometheus.yml", "test rules alerts_test.yml"} {
		if output, err := exec.CommandContext(t.Context(), "promtool", strings.Fields(arguments)...).CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", arguments, err, output)
		}
	}
}

func TestEveryAlertIsTestedAndExplained(t *testing.T) {
	var alerts []string
	for _, rule := range loadRules(t) {
		alerts = append(alerts, rule.Alert)
		if !strings.Contains(readFile(t, "alerts_test.yml"), "- alertname: "+rule.Alert+"\n") {
			t.Errorf("no test makes %s fire", rule.Alert)
		}
	}
	if explained := captures("(?m)^\\| `(Seckill\\w+)`", readFile(t, manual)); !slices.Equal(explained, alerts) {
		t.Errorf("the manual explains %q; the alerts are %q", explained, alerts)
	}
}

// checkMetrics fails for a metric or a label, named by a rule or by the manual, that an instance does not export.
func checkMetrics(t *testing.T, exported string) {
	t.Helper()
	named := readFile(t, manual)
	for _, rule := range loadRules(t) {
		named += "\n" + rule.Expr
	}
	for _, selector := range regexp.MustCompile(`\b((?:seckill|lockkit)_\w+)(?:\{([^}]*)\})?`).FindAllStringSubmatch(named, -1) {
		metric, matchers := selector[1], selector[2]
		series := strings.Join(captures(`(?m)^`+metric+`(?:_bucket)?([{ ].*)`, exported), "\n")
		if series == "" {
			t.Errorf("%s is not exported", metric)
		}
		for _, matcher := range regexp.MustCompile(`(\w+)=~?"([^"]*)"`).FindAllStringSubmatch(matchers, -1) {
			for value := range strings.SplitSeq(matcher[2], "|") {
				want := matcher[1] + `="` + value + `"`
				if value == "500" || value == "503" || value == "failed" { // a healthy instance has only the label
					want = matcher[1] + `="`
				}
				if !strings.Contains(series, want) {
					t.Errorf("no series of %s has %s", metric, want)
				}
			}
		}
	}
}

// captures returns the first group of each match.
func captures(pattern, text string) []string {
	var found []string
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}
