//go:build unix

package main

import (
	"bufio"
	"io"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

// A lockRun is one `seckill lock`, whose command reads what the test writes.
type lockRun struct {
	*exec.Cmd
	input  io.WriteCloser
	output *bufio.Reader
	errors strings.Builder
}

func startLock(t *testing.T, args ...string) *lockRun {
	t.Helper()
	r := &lockRun{Cmd: exec.CommandContext(t.Context(), sandboxtest.Binary(t), append([]string{"lock"}, args...)...)}
	r.input, _ = r.StdinPipe()
	output, _ := r.StdoutPipe()
	r.output, r.Stderr = bufio.NewReader(output), &r.errors
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *lockRun) line() string {
	line, _ := r.output.ReadString('\n')
	return strings.TrimSpace(line)
}

// finish returns the rest of the output, which ends only when the command and all its children have.
func (r *lockRun) finish(t *testing.T, status int, complaint string) string {
	t.Helper()
	defer time.AfterFunc(time.Minute, func() { t.Error("the command, or a child of it, did not end") }).Stop()
	rest, _ := io.ReadAll(r.output)
	_ = r.Wait()
	if got := r.ProcessState.ExitCode(); got != status || !strings.Contains(r.errors.String(), complaint) || strings.Contains(r.errors.String(), "hunter2") {
		t.Fatalf("%v: exit status %d and %q; want %d and %q", r.Args[1:], got, &r.errors, status, complaint)
	}
	return strings.TrimSpace(string(rest))
}

func TestLockRunsCommandsOneAtATimeWithRisingTokens(t *testing.T) {
	t.Parallel()
	url := sandboxtest.Topology(t, sandbox.StartMiniredis).URL
	first := startLock(t, url, "nightly job", "--", "sh", "-c", `echo $SECKILL_LOCK_TOKEN; read line; echo "$SECKILL_LOCK_NAME $line"; exit 7`)
	firstToken, _ := strconv.ParseInt(first.line(), 10, 64)

	second := startLock(t, url, "nightly job", "--", "sh", "-c", "echo $SECKILL_LOCK_TOKEN")
	for _, wait := range []string{"--wait=0", "--wait=100ms"} {
		if out := startLock(t, wait, url, "nightly job", "--", "echo", "ran").finish(t, exitLockBusy, "is held"); out != "" {
			t.Fatalf("the command ran without the lock: %q", out)
		}
	}
	_, _ = io.WriteString(first.input, "done\n")
	if out := first.finish(t, 7, ""); out != "nightly job done" {
		t.Fatalf("the command printed %q", out)
	}
	if token, _ := strconv.ParseInt(second.finish(t, 0, ""), 10, 64); firstToken <= 0 || token <= firstToken {
		t.Fatalf("token %d came after %d", token, firstToken)
	}
}

func TestLockStopsTheCommandAndItsChildrenOnALoss(t *testing.T) {
	t.Parallel()
	proxy, url := sandboxtest.Proxy(t, sandboxtest.Topology(t, sandbox.StartMiniredis).URL)
	run := startLock(t, "--lease=3s", url, "job", "--", "sh", "-c", `trap "" TERM; sleep 90 & echo started; wait`)
	run.line()
	proxy.Refuse()
	run.finish(t, exitLockLost, "was lost")
}

func TestLockPassesOnATerminationAndThenReleases(t *testing.T) {
	t.Parallel()
	url := sandboxtest.Topology(t, sandbox.StartMiniredis).URL
	run := startLock(t, url, "job", "--", "sh", "-c", `trap "echo stopping; read line; exit 3" TERM; echo started; while :; do sleep 0.1; done`)
	run.line()
	_ = run.Process.Signal(syscall.SIGTERM)
	run.line()
	startLock(t, "--wait=0", url, "job", "--", "true").finish(t, exitLockBusy, "is held")
	_ = run.input.Close()
	run.finish(t, 3, "")
	startLock(t, "--wait=0", url, "job", "--", "true").finish(t, 0, "")

	if runtime.GOOS == "linux" {
		killed := startLock(t, url, "job", "--", "sh", "-c", "echo started; exec sleep 90")
		killed.line()
		_ = killed.Process.Kill()
		killed.finish(t, -1, "")
	}
}

func TestLockExplainsItsFailures(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Topology(t, sandbox.StartMiniredis)
	proxy, _ := sandboxtest.Proxy(t, server.URL)
	proxy.Refuse()
	startLock(t, server.URL, "job", "--", "sh", "-c", "kill -9 $$").finish(t, 137, "")
	startLock(t, server.URL, "job", "--", "no-such-command").finish(t, exitNotFound, "no-such-command")
	startLock(t, server.URL, "job", "--", t.TempDir()).finish(t, exitCannotExecute, "directory")
	startLock(t, server.URL, "job").finish(t, exitUsage, "command")
	startLock(t, server.URL, "", "--", "true").finish(t, exitUsage, "a name has 1 to 1024 bytes")
	startLock(t, "--lease=0s", server.URL, "job", "--", "true").finish(t, exitUsage, "a lease is from")
	startLock(t, "redis://:hunter2@"+proxy.Addr(), "job", "--", "true").finish(t, exitUsage, "unavailable")
}
