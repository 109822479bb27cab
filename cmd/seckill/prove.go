package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/seckill/seckill/internal/storeurl"
	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/console"
	"github.com/seckill/seckill/loadtest/traffic"
)

// No flag here reads the environment, so that a rehearsal cannot touch production.
type proveCommand struct {
	Lock     []string           `sep:"none" placeholder:"LOCK" help:"A lock to try; repeat for more. none, local, a URL, or a private redis, zookeeper, etcd, mysql, redlock or miniredis. Default: local, redis, and zookeeper if it is installed."`
	Scenario []traffic.Scenario `placeholder:"NAME" help:"seckill, order, duplicate, transfer or checkout. Default: seckill and transfer."`
	Fault    loadtest.Fault     `placeholder:"NAME" help:"Strike in mid-sale: kill, pause, partition, lock-restart, failover, db-restart, lost-reply, or all for a random schedule."`
	DB       string             `placeholder:"URL" help:"mysql://user:password@host:port, where each run makes and drops a schema of its own; or mysql or sqlite for a private one. Default: mysql if it is installed."`

	Instances int           `default:"3" help:"Processes that compete for the lock."`
	Lease     time.Duration `default:"5s" help:"How long a crashed holder keeps a lock."`
	saleFlags `embed:""`
	Log       bool `help:"Copy the instances' logs to standard error."`
}

func (c *proveCommand) Run(ctx context.Context) error {
	plan, err := c.plan()
	if err != nil {
		return err
	}
	setup := loadtest.Setup{Database: c.DB}
	if setup.Binary, err = os.Executable(); err != nil {
		return err
	}
	if c.Log {
		setup.Log = os.Stderr
	}
	return c.present(ctx, func(dir string, printer *console.Printer) (proof *loadtest.Proof, err error) {
		if plan.Fault == loadtest.AllFaults && !c.JSON {
			fmt.Printf("Seed %d. To repeat this schedule: %s\n\n", plan.Sale.Seed, c.repeat(plan))
		}
		setup.Dir = dir
		rig := loadtest.NewRig(setup)
		defer func() { err = errors.Join(err, rig.Close()) }()
		printer.Status("  starting the servers")
		return rig.Prove(ctx, plan, loadtest.Watcher{Progress: printer.Progress}, printer.Row)
	})
}

func (c *proveCommand) plan() (loadtest.Plan, error) {
	plan := loadtest.Plan{Fault: tidy(c.Fault), Instances: c.Instances, Lease: c.Lease}
	for _, scenario := range c.Scenario {
		plan.Scenarios = append(plan.Scenarios, tidy(scenario))
	}
	for _, lock := range c.Lock {
		if names, _, _ := strings.Cut(lock, ":"); names != lock {
			plan.Locks = append(plan.Locks, lock) // the commas of a URL are between its hosts
		} else {
			plan.Locks = append(plan.Locks, strings.Split(lock, ",")...)
		}
	}
	var err error
	if plan.Sale, err = c.sale(); err != nil {
		return plan, err
	}
	if c.Instances == 0 || c.Lease == 0 {
		return plan, errors.New("--instances and --lease must be above 0")
	}
	return plan, plan.Validate()
}

// repeat is this command line with its seed, and without its passwords.
func (c *proveCommand) repeat(plan loadtest.Plan) string {
	words := []string{"seckill"}
	for _, arg := range os.Args[1:] {
		words = append(words, shellWord(arg))
	}
	if c.Seed == nil {
		words = append(words, fmt.Sprint("--seed ", plan.Sale.Seed))
	}
	return strings.Join(words, " ")
}

func shellWord(arg string) string {
	if arg = storeurl.Redact(arg); arg != "" && !strings.ContainsAny(arg, " \t\n\"'\\$`&|;<>()*?[]{}#~!") {
		return arg
	}
	return "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
}
