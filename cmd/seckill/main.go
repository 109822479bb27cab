// Command seckill runs the flash-sale services and proves that their locks stop overselling.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
	"github.com/redis/go-redis/v9/logging"

	"github.com/seckill/seckill/internal/storeurl"
)

type commands struct {
	Prove  proveCommand  `cmd:"" help:"Run a sale without a lock and with each lock, audit the data, and give a verdict."`
	Up     upCommand     `cmd:"" help:"Run the whole suite and its live page behind one local address."`
	Serve  serveCommand  `cmd:"" help:"Run one service: order, inventory or payment."`
	Attack attackCommand `cmd:"" help:"Load a deployment that is already running, and judge it over HTTP."`
	Audit  auditCommand  `cmd:"" help:"Check the stored rows; exit 1 on a violation."`
	Token  tokenCommand  `cmd:"" help:"Print a bearer token."`
	Lock   lockCommand   `cmd:"" help:"Run a command while holding a distributed lock."`
	Lab    labCommand    `cmd:"" help:"List the lessons, or run one."`
}

// exitStatus is the error of a command that has said all it has to say and
// only needs to end with this status.
type exitStatus int //nolint:errname // it is named for what the shell sees

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// exitUsage is the status for any other error: bad usage or a failed set-up.
const exitUsage = 2

func main() {
	err := run(os.Args[1:])
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "seckill:", storeurl.Redact(err.Error()))
		os.Exit(exitUsage)
	}
}

func run(args []string) error {
	endings := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // under nohup, listening for it would undo nohup
		endings = append(endings, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), endings...)
	defer stop()

	logging.Disable() // go-redis would print failures that it also returns
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := kong.Must(&commands{},
		kong.Name("seckill"),
		kong.Description("A flash sale that cannot oversell, and the proof."),
		kong.BindTo(ctx, (*context.Context)(nil)),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true}),
	).Parse(args)
	if err != nil {
		return err
	}
	return command.Run()
}

// surviveBrokenPipe makes a write to a closed standard output fail, rather than end the process, until restore.
// signal.Ignore would do that for its children too.
func surviveBrokenPipe() (restore func()) {
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	return func() { signal.Stop(brokenPipe) }
}
