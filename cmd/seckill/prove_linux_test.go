package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// processesWith maps the /proc folder of each process whose environment holds a mark to its status.
func processesWith(mark string) map[string]string {
	found := map[string]string{}
	folders, _ := filepath.Glob("/proc/[0-9]*")
	for _, folder := range folders {
		if environment, _ := os.ReadFile(folder + "/environ"); bytes.Contains(environment, []byte(mark)) {
			status, _ := os.ReadFile(folder + "/status")
			found[folder] = string(status)
		}
	}
	return found
}

func TestProveLeavesNoProcessEvenWithAHolderFrozen(t *testing.T) {
	t.Parallel()
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: int(exitInterrupted), syscall.SIGKILL: -1} {
		t.Run(signal.String(), func(t *testing.T) {
			t.Parallel()
			scratch := t.TempDir()
			mark := "TMPDIR=" + scratch
			prove := invoke(t, []string{mark}, "prove", "--lock=redis", "--db=sqlite", "--fault=pause", "--stock=100", "--lease=1m")
			eventually := func(what string, holds func(processes map[string]string) bool) {
				for deadline := time.Now().Add(2 * time.Minute); !holds(processesWith(mark)); time.Sleep(100 * time.Millisecond) {
					if time.Now().After(deadline) {
						t.Fatalf("never saw %s: %v", what, processesWith(mark))
					}
				}
			}
			eventually("a frozen holder", func(processes map[string]string) bool {
				for _, status := range processes {
					if strings.Contains(status, "T (stopped)") {
						return true
					}
				}
				return false
			})
			if err := prove.Process.Signal(signal); err != nil {
				t.Fatal(err)
			}
			prove.exits(t, status)
			eventually("every process end", func(processes map[string]string) bool { return len(processes) == 0 })
			if litter, _ := os.ReadDir(scratch); len(litter) > 0 && signal == syscall.SIGINT {
				t.Errorf("left %v", litter)
			}
		})
	}
}
