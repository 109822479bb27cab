// Command locks measures lockkit beside the other Go lock libraries, on private real servers.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/pprof"
	"slices"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/seckill/seckill/bench/compare"
	"github.com/seckill/seckill/internal/sandbox"
)

type flags struct {
	Store    []string      `enum:"redis,zookeeper,etcd" default:"redis,zookeeper,etcd" help:"The stores to run on: ${enum}."`
	Load     []string      `enum:"hot,held,clients,names,single" default:"hot,held,clients,names,single" help:"The loads to run: ${enum}."`
	Repeats  int           `default:"5" help:"Runs of each library on each load."`
	Duration time.Duration `default:"800ms" help:"The length of one run."`
	Profile  string        `placeholder:"FILE" help:"Run lockkit alone, and write its CPU profile here."`
}

func main() {
	var f flags
	command := kong.Parse(&f, kong.Description("Measure lockkit beside the other Go lock libraries."))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := f.run(ctx)
	stop()
	command.FatalIfErrorf(err)
}

func (f flags) run(ctx context.Context) error {
	if f.Profile != "" {
		file, err := os.Create(f.Profile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	fmt.Printf("%s on %d cores; medians of %d runs of %v. Times are waits for the lock.\n\n", runtime.Version(), runtime.NumCPU(), f.Repeats, f.Duration)
	for _, s := range stores() {
		if slices.Contains(f.Store, s.name) {
			if err := f.runOn(ctx, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f flags) runOn(ctx context.Context, s store) error {
	server, err := s.start(ctx, sandbox.Options{})
	if err != nil {
		return err
	}
	defer server.Close()

	for i, l := range slices.DeleteFunc(loads(), func(l load) bool { return !slices.Contains(f.Load, l.name) }) {
		libraries := []library{{"lockkit", dialLockkit}}
		if f.Profile == "" {
			libraries = append(libraries, s.rivals(l)...)
			if l.hold > 0 {
				libraries = append(libraries, inProcessMutex())
			}
		}
		row := compare.Row{Title: fmt.Sprintf("%s: %s", server, l.title)}
		for _, lib := range libraries {
			row.Contenders = append(row.Contenders, compare.Contender{Name: lib.name, Run: func(ctx context.Context) (compare.Sample, error) {
				return l.run(ctx, lib, server, f.Duration)
			}})
		}
		if i == 0 { // a round that does not count warms the server, which for a JVM matters
			if _, err := row.Run(ctx, 1); err != nil {
				return err
			}
		}
		if err := row.Report(ctx, f.Repeats, os.Stdout); err != nil {
			return err
		}
	}
	return nil
}
