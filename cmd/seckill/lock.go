package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/lockurl"
)

// The statuses of lock that are not its command's own. The last three are the shell's.
const (
	exitLockBusy      = 75
	exitLockLost      = 76
	exitCannotExecute = 126
	exitNotFound      = 127
	exitSignalled     = 128 // plus the signal's number
)

type lockCommand struct {
	URL     string   `arg:"" help:"The lock store, such as redis://localhost:6379."`
	Name    string   `arg:"" help:"The name to lock."`
	Command []string `arg:"" help:"The command and its arguments, after --."`

	Lease time.Duration  `default:"30s" help:"How long the lock outlives a crash of this process."`
	Wait  *time.Duration `placeholder:"DURATION" help:"Give up if the lock is still held after this long; 0 tries once. The default is to wait for ever."`
}

func (lockCommand) Help() string {
	return `The command finds its fencing token in SECKILL_LOCK_TOKEN and the name in SECKILL_LOCK_NAME.
The exit status is the command's, or 75 if the lock stayed busy, or 76 if it was lost, which stops the command.`
}

func (c *lockCommand) Run(ctx context.Context) error {
	if c.Wait != nil && *c.Wait < 0 {
		return errors.New("--wait cannot be negative")
	}
	if _, err := exec.LookPath(c.Command[0]); err != nil {
		return cannotRun(err)
	}
	locker, err := lockurl.Open(ctx, c.URL, lockkit.WithLease(c.Lease))
	if err != nil {
		return err
	}
	defer locker.Close()

	lease, err := c.acquire(ctx, locker)
	switch {
	case errors.Is(err, lockkit.ErrBusy), errors.Is(err, context.DeadlineExceeded):
		return complain(exitLockBusy, "the lock %q is held by someone else", c.Name)
	case err != nil:
		return err
	}
	outcome := c.execute(ctx, lease)
	switch err := lease.Unlock(ctx); {
	case errors.Is(err, lockkit.ErrLost):
		return complain(exitLockLost, "the lock %q was lost while the command ran", c.Name)
	case err != nil:
		fmt.Fprintf(os.Stderr, "seckill: the lock %q could not be released, and will expire within %v\n", c.Name, c.Lease)
	}
	return outcome
}

func (c *lockCommand) acquire(ctx context.Context, locker *lockkit.Locker) (*lockkit.Lease, error) {
	if c.Wait == nil {
		return locker.Lock(ctx, c.Name)
	}
	if *c.Wait == 0 {
		return locker.TryLock(ctx, c.Name)
	}
	ctx, cancel := context.WithTimeout(ctx, *c.Wait)
	defer cancel()
	return locker.Lock(ctx, c.Name)
}

// execute returns once the command has ended. An interrupt is passed on to it, and
// the lock is kept while it winds down. After a loss it has a twentieth of the
// lease, which is half of the time that passes before a rival can be granted the lock.
func (c *lockCommand) execute(ctx context.Context, lease *lockkit.Lease) error {
	command := exec.Command(c.Command[0], c.Command[1:]...)
	command.Stdin, command.Stdout, command.Stderr = os.Stdin, os.Stdout, os.Stderr
	command.Env = append(os.Environ(), "SECKILL_LOCK_NAME="+c.Name, "SECKILL_LOCK_TOKEN="+strconv.FormatInt(lease.Token(), 10))
	defer runAsJob(command)()
	if err := command.Start(); err != nil {
		return cannotRun(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- command.Wait() }()

	for interrupted := ctx.Done(); ; {
		select {
		case err := <-ended:
			return statusOf(err)
		case <-interrupted:
			signalJob(command, syscall.SIGTERM)
			interrupted = nil
		case <-lease.Context().Done():
			signalJob(command, syscall.SIGTERM)
			time.Sleep(c.Lease / 20) // even if the command ends sooner, since its children may not have
			signalJob(command, syscall.SIGKILL)
			return statusOf(<-ended)
		}
	}
}

func statusOf(err error) error {
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		return err
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitStatus(exitSignalled + int(status.Signal()))
	}
	return exitStatus(exit.ExitCode())
}

func cannotRun(err error) error {
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, os.ErrNotExist) {
		return complain(exitNotFound, "%v", err)
	}
	return complain(exitCannotExecute, "%v", err)
}

func complain(status exitStatus, format string, args ...any) error {
	fmt.Fprintf(os.Stderr, "seckill: "+format+"\n", args...)
	return status
}
