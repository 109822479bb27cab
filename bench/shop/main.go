// Command shop measures the shop over HTTP against the usual designs for a flash sale,
// in turn and on the same private servers. Run it from the bench folder.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/seckill/seckill/bench/compare"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	run := measure
	if len(os.Args) > 1 && os.Args[1] == rivalCommand {
		run = serveRival
	}
	err := run(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "shop:", err)
		os.Exit(1)
	}
}

func measure(ctx context.Context) (err error) {
	pick := flag.String("rows", "", "run only the rows whose titles match this regular expression")
	only := flag.String("only", "", "run only the contenders whose names contain this, to profile one")
	repeats := flag.Int("repeats", 5, "runs of each contender")
	duration := flag.Duration("duration", 2*time.Second, "length of a run, after a quarter as much to warm up")
	pool := flag.Int("pool", 0, "database connections of each rival instance, in place of those that suit the row")
	binary := flag.String("seckill", "", "the seckill command; it is built unless this is given")
	flag.Parse()
	picked, err := regexp.Compile("(?i)" + *pick)
	if err != nil {
		return fmt.Errorf("-rows: %w", err)
	}

	b, err := newBench(ctx, *binary, *duration, *pool)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.close()) }()
	fmt.Printf("%s, %s; medians of %d runs of %v\n\n", b.mysql, b.redis, *repeats, *duration)

	wanted := func(contender string) bool { return strings.Contains(contender, *only) }
	ran := false
	for _, row := range b.rows() {
		row.Contenders = slices.DeleteFunc(row.Contenders, func(c compare.Contender) bool { return !wanted(c.Name) })
		if picked.MatchString(row.Title) && len(row.Contenders) > 0 {
			ran = true
			if err := row.Report(ctx, *repeats, os.Stdout); err != nil {
				return err
			}
		}
	}
	if picked.MatchString(overloadTitle) && wanted("seckill") {
		return b.reportOverload(ctx, *repeats, os.Stdout)
	}
	if !ran {
		return errors.New("-rows and -only leave nothing to run")
	}
	return nil
}
