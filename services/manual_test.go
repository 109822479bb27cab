//go:build unix

package services_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

func manual() string { return string(must(os.ReadFile("../docs/api.md"))) }

func TestTheManualsCommandsPrintWhatItShows(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	script, shown := `seckill() { "$BINARY" "$@"; }`+"\n", ""
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)```").FindAllStringSubmatch(manual(), -1) {
		for line := range strings.Lines(block[1]) {
			if command, isCommand := strings.CutPrefix(line, "$ "); isCommand {
				script += command
			} else {
				shown += line
			}
		}
	}

	s := open(t, setup{orders: 1})
	shell := exec.CommandContext(t.Context(), "sh", "-euc", script)
	shell.Env = []string{
		"PATH=" + os.Getenv("PATH"), "BINARY=" + sandboxtest.Binary(t), "SECKILL_SECRET=" + s.Secret,
		"ORDER=" + s.Orders[0].URL, "INVENTORY=" + s.Inventories[0].URL, "PAYMENT=" + s.Payments[0].URL,
	}
	printed, err := shell.CombinedOutput()
	if err != nil || shown == "" || !regexp.MustCompile("^"+strings.ReplaceAll(regexp.QuoteMeta(shown), "…", ".*")+"$").Match(printed) {
		t.Errorf("the manual shows\n%s\nand its commands print\n%s%v", shown, printed, err)
	}
}

func TestTheManualNamesEveryOperationAndErrorCode(t *testing.T) {
	var names []string
	for pattern, route := range contract().byPattern {
		if route.Operation.Tags[0] == "operations" {
			pattern = route.Path
		}
		names = append(names, pattern)
	}
	for _, code := range document().Components.Schemas["Problem"].Value.Properties["code"].Value.Extensions["x-extensible-enum"].([]any) {
		names = append(names, code.(string))
	}
	for _, name := range names {
		if !strings.Contains(manual(), "`"+name+"`") {
			t.Errorf("the manual does not mention %s", name)
		}
	}
}
