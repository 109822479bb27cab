//go:build unix

package sandbox_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/sandbox"
)

func shell(script string) sandbox.Command {
	return sandbox.Command{Path: "/bin/sh", Args: []string{"-c", script}, Pipes: true}
}

func start(t *testing.T, command sandbox.Command) *sandbox.Process {
	t.Helper()
	p, err := sandbox.Start(command)
	check(t, err)
	t.Cleanup(p.Kill)
	return p
}

// state is the first letter of what ps says of a process, or "Z" if it is gone.
func state(pid int) string {
	output, _ := exec.Command("ps", "-o", "state=", "-p", fmt.Sprint(pid)).Output()
	return (strings.TrimSpace(string(output)) + "Z")[:1]
}

func readPID(t *testing.T, p *sandbox.Process) (pid int) {
	t.Helper()
	_, err := fmt.Fscanln(p.Stdout, &pid)
	check(t, err)
	return pid
}

func TestGrandchildrenEndWithTheChild(t *testing.T) {
	for name, end := range map[string]func(*sandbox.Process){
		"kill": (*sandbox.Process).Kill,
		"stop": func(p *sandbox.Process) { _ = p.Stop() },
	} {
		t.Run(name, func(t *testing.T) {
			p := start(t, shell("sleep 60 & echo $!; wait"))
			grandchild := readPID(t, p)
			end(p)
			eventually(t, "the grandchild's end", func() bool { return state(grandchild) == "Z" })
		})
	}
}

func TestAChildIsOutOfReachOfCtrlC(t *testing.T) {
	group, err := syscall.Getpgid(start(t, shell("read _")).PID())
	if err != nil || group == syscall.Getpgrp() {
		t.Fatalf("the child's process group is %d (%v), as is its parent's", group, err)
	}
}

func TestAChildOutlivesTheThreadThatStartedIt(t *testing.T) {
	started := make(chan *sandbox.Process)
	for range 10 {
		go func() {
			runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
			p, _ := sandbox.Start(shell("read word; echo $word"))
			started <- p
		}()
		p := <-started
		time.Sleep(10 * time.Millisecond)
		_, err := io.WriteString(p.Stdin, "alive\n")
		check(t, errors.Join(err, p.Wait()))
		if said, _ := bufio.NewReader(p.Stdout).ReadString('\n'); said != "alive\n" {
			t.Errorf("the child's last words were %q", said)
		}
		p.Kill()
	}
}

func TestAFrozenChildThawsAndStops(t *testing.T) {
	p := start(t, shell("trap 'exit 0' TERM; echo $$; while :; do sleep 0.02; done"))
	pid := readPID(t, p)
	check(t, p.Freeze())
	eventually(t, "the freeze", func() bool { return state(pid) == "T" })
	check(t, p.Thaw())
	eventually(t, "the thaw", func() bool { return state(pid) == "S" })
	check(t, p.Freeze())
	check(t, p.Stop())
}

func TestAwaitReportsAnEarlyExitWithTheEndOfTheLog(t *testing.T) {
	p := start(t, shell("seq 100000 >&2; echo the cause >&2; exit 3"))
	err := p.Await(t.Context(), func(context.Context) error { return errors.New("not yet") })
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok || exit.ExitCode() != 3 || !strings.HasSuffix(err.Error(), "the cause") || len(err.Error()) > 1000 {
		t.Fatal(err)
	}
}

func TestReservedPortsAreDistinctAndNotEphemeral(t *testing.T) {
	taken := map[int]bool{}
	for range 400 { // by chance alone, some of these would collide
		port, err := sandbox.ReservePort()
		check(t, err)
		t.Cleanup(port.Release)
		if taken[port.Number] || port.Number >= 32768 {
			t.Fatalf("was given port %d", port.Number)
		}
		taken[port.Number] = true
	}
}
