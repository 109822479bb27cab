package lockurl_test

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/lockkit/lockurl"
)

func TestTheManualsTableIsWhatTheBackEndsDeclare(t *testing.T) {
	manual, err := os.ReadFile("../../docs/lockkit.md")
	if err != nil {
		t.Fatal(err)
	}
	_, table, _ := strings.Cut(string(manual), "| Back end | URL | ")
	table, _, _ = strings.Cut(table, "\n\n")
	lines := strings.Split(table, "\n")
	cells := func(line string) []string { return strings.Split(strings.Trim(line, "| "), " | ") }
	if len(lines) != 2+9 {
		t.Fatalf("the table has %d lines, and there are 9 kinds of URL", len(lines))
	}

	for _, line := range lines[2:] {
		// Some clients connect in the background, so each host becomes a port that this test owns.
		url := regexp.MustCompile(`\w+:\d+`).ReplaceAllStringFunc(strings.Trim(cells(line)[1], "`"), func(string) string {
			port, err := sandbox.ReservePort()
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(port.Release)
			return port.Addr
		})
		locker, err := lockurl.New(url)
		if err != nil {
			t.Fatalf("%s: %v", url, err)
		}
		var names, answers []string
		for field, value := range reflect.ValueOf(locker.Guarantees()).Fields() {
			names = append(names, field.Name)
			answers = append(answers, map[bool]string{true: "yes", false: "no"}[value.Bool()])
		}
		if !reflect.DeepEqual(names, cells(lines[0])) || !reflect.DeepEqual(answers, cells(line)[2:]) {
			t.Errorf("the manual has\n%s\nbut the back end declares %v for %v", line, answers, names)
		}
		if err := locker.Close(); err != nil {
			t.Error(err)
		}
	}
}
