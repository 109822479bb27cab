package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/labs"
	"github.com/seckill/seckill/labs/stage"
)

func runLab(ctx context.Context, name string, all []stage.Lab) (string, error) {
	var output strings.Builder
	err := (&labCommand{Name: name, Embedded: true}).run(ctx, all, &output)
	return output.String(), err
}

func TestLabListsOneLessonALineWithItsNameFirst(t *testing.T) {
	output, err := runLab(t.Context(), "", labs.All())
	lines := strings.Split(strings.TrimSpace(output), "\n")
	if err != nil || len(lines) != len(labs.All()) {
		t.Fatalf("error %v after\n%s", err, output)
	}
	for i, lab := range labs.All() {
		if !strings.HasPrefix(lines[i], lab.Name+" ") || !strings.Contains(lines[i], lab.Needs) {
			t.Errorf("the line for %s is %q", lab.Name, lines[i])
		}
	}
}

func TestLabTakesANameAsPeopleTypeIt(t *testing.T) {
	for _, typed := range []string{"double-click", " Double-Click ", "double_click", "double_click.go"} {
		if output, err := runLab(t.Context(), typed, labs.All()); err != nil || !strings.HasPrefix(output, "double-click: ") {
			t.Errorf("%q: error %v after\n%s", typed, err, output)
		}
	}
	if _, err := runLab(t.Context(), "double", labs.All()); !strings.Contains(fmt.Sprint(err), `no lab "double": choose from race, `) {
		t.Errorf("an unknown name gave %v", err)
	}
}

func TestLabExitsWithOneWhenAMistakeHoldsOrACureBreaks(t *testing.T) {
	for kind, held := range map[stage.Kind]bool{stage.Mistake: true, stage.Cure: false} {
		lab := stage.Lab{Name: "edited", Acts: []stage.Act{{Kind: kind, Play: func(*stage.Stage) stage.Finding { return stage.Holds(held, "so it is") }}}}
		output, err := runLab(t.Context(), lab.Name, []stage.Lab{lab})
		if status, _ := errors.AsType[exitStatus](err); status != 1 || !strings.Contains(output, "UNEXPECTED") {
			t.Errorf("%s: error %v after\n%s", kind, err, output)
		}
	}
}

func TestLabSaysHowToGetAMissingServer(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if java, found := sandbox.FindProgram("java"); found {
		t.Skipf("%s is found even without PATH", java)
	}
	if _, err := runLab(t.Context(), "herd", labs.All()); !strings.Contains(fmt.Sprint(err), "apt install libzookeeper-java") {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptedLabLeavesNothingBehind(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	lab := stage.Lab{Name: "long", Acts: []stage.Act{{Play: func(s *stage.Stage) stage.Finding {
		s.Database("CREATE TABLE t (x INT)").Exec("A", "BEGIN")
		s.Redis()
		interrupt()
		s.Sleep(time.Hour)
		return stage.Finding{}
	}}}}
	_, err := runLab(ctx, lab.Name, []stage.Lab{lab})
	if left, _ := os.ReadDir(dir); !errors.Is(err, context.Canceled) || len(left) > 0 {
		t.Errorf("error %v, and %v is left", err, left)
	}
}
