// Package sandbox starts child processes and private servers on loopback, and
// makes sure that they end: on Close or Stop everywhere, and on Linux even when
// this process is killed.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"time"
)

const (
	stopGrace    = 15 * time.Second
	startTimeout = 2 * time.Minute
	pollInterval = 20 * time.Millisecond
)

// A Command describes a child process.
type Command struct {
	Name  string // for messages; the base of Path by default
	Path  string
	Args  []string
	Env   []string // the whole environment; nil means this process's
	Dir   string
	Pipes bool      // connect Process.Stdin and Process.Stdout
	Log   io.Writer // receives a copy of the log: standard error, and standard output unless piped
}

// A Process is a running child in a process group of its own, so that Ctrl-C
// reaches only the parent, which decides when its children stop.
type Process struct {
	// With Command.Pipes, these are the child's standard input and output. Stop and Kill close them.
	Stdin  io.WriteCloser
	Stdout io.ReadCloser

	command Command
	child   *os.Process
	log     tail
	done    chan struct{}
	err     error
}

// Start starts a child. The caller must Stop or Kill it.
func Start(command Command) (*Process, error) {
	command.Name = cmp.Or(command.Name, filepath.Base(command.Path))
	p := &Process{command: command, done: make(chan struct{})}
	if err := p.start(); err != nil {
		p.closePipes()
		return nil, fmt.Errorf("start %s: %w", command.Name, err)
	}
	return p, nil
}

func (p *Process) start() error {
	cmd := exec.Command(p.command.Path, p.command.Args...)
	cmd.Env, cmd.Dir, cmd.SysProcAttr = p.command.Env, p.command.Dir, childAttributes()
	cmd.WaitDelay = time.Second // a grandchild may hold the log open
	cmd.Stderr = &p.log
	if p.command.Log != nil {
		cmd.Stderr = io.MultiWriter(&p.log, p.command.Log)
	}
	cmd.Stdout = cmd.Stderr
	if p.command.Pipes {
		// Not cmd.StdoutPipe, which Wait closes before the child's last words are read.
		stdout, childEnd, err := os.Pipe()
		if err != nil {
			return err
		}
		defer childEnd.Close()
		p.Stdout, cmd.Stdout = stdout, childEnd
		if p.Stdin, err = cmd.StdinPipe(); err != nil {
			return err
		}
	}

	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the thread that forked ends,
		// not the process, so that thread is kept for as long as the child lives.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		p.child = cmd.Process
		started <- err
		if err != nil {
			return
		}
		p.err = cmd.Wait()
		killGroup(p.child)
		close(p.done)
	}()
	return <-started
}

// Run runs a command to its end and returns the tail of its log.
func Run(ctx context.Context, command Command) (string, error) {
	p, err := Start(command)
	if err != nil {
		return "", err
	}
	defer p.Kill()
	select {
	case <-p.done:
		return p.Log(), p.Wait()
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// PID is the child's process id.
func (p *Process) PID() int { return p.child.Pid }

// Done is closed when the child has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Log is the last few kilobytes that the child logged.
func (p *Process) Log() string { return p.log.String() }

// Wait waits for the child to end. Its error wraps an *exec.ExitError and quotes the log.
func (p *Process) Wait() error {
	<-p.done
	if p.err == nil || errors.Is(p.err, exec.ErrWaitDelay) {
		return nil
	}
	return p.explain(p.err)
}

// Await polls ready until it succeeds. It fails, quoting the log, as soon as the child ends.
func (p *Process) Await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	err := poll(ctx, func(ctx context.Context) error {
		if p.ended() {
			cancel(cmp.Or(p.err, errors.New("exit status 0")))
		}
		return ready(ctx)
	})
	if err != nil {
		return p.explain(fmt.Errorf("did not become ready: %w", err))
	}
	return nil
}

// Stop asks the child to end (SIGTERM; Windows can only kill), kills it if it
// has not after 15 seconds, and returns what Wait does.
func (p *Process) Stop() error {
	defer p.closePipes()
	if !p.ended() {
		terminate(p.child)
	}
	select {
	case <-p.done:
	case <-time.After(stopGrace):
		p.Kill()
	}
	return p.Wait()
}

// Kill ends the child and its descendants without warning, and waits for the child.
func (p *Process) Kill() {
	if !p.ended() {
		killGroup(p.child)
	}
	<-p.done
	p.closePipes()
}

// Freeze suspends the child. Where CanFreeze is false it fails with errors.ErrUnsupported.
func (p *Process) Freeze() error { return freeze(p.child) }

// Thaw resumes a frozen child.
func (p *Process) Thaw() error { return thaw(p.child) }

func (p *Process) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (p *Process) closePipes() {
	for _, pipe := range []io.Closer{p.Stdin, p.Stdout} {
		if pipe != nil {
			_ = pipe.Close()
		}
	}
}

func (p *Process) explain(err error) error {
	if lines := p.log.lastLines(); lines != "" {
		return fmt.Errorf("%s: %w; its log ends:\n%s", p.command.Name, err, lines)
	}
	return fmt.Errorf("%s: %w", p.command.Name, err)
}
