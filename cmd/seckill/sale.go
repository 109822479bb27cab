package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/console"
	"github.com/seckill/seckill/loadtest/report"
)

// saleFlags are what prove and attack have in common: the load, and where its results go.
type saleFlags struct {
	Stock       *int64  `placeholder:"N" help:"Units for sale, or the balance for transfers. Default: 1000, or 2000 under a fault."`
	Buyers      *int    `placeholder:"N" help:"Default: four for each unit."`
	Rate        float64 `placeholder:"N" help:"Buyers a second, however slow the replies. Default: flat out."`
	Connections int     `default:"128" help:"Buyers at a time when they come flat out."`
	Seed        *uint64 `placeholder:"N" help:"Decides what each buyer does, and a random schedule of faults. Default: random."`

	Out  string `type:"path" placeholder:"DIR" help:"Where the results go. Default: ./seckill-results."`
	JSON bool   `help:"Print one JSON object instead of the table."`
}

// The exit statuses of a verdict. That of an interruption is the shell's own for SIGINT.
//
//nolint:errname // they are named for what the shell sees
const (
	exitViolated     exitStatus = 1
	exitInconclusive exitStatus = 3
	exitInterrupted  exitStatus = 130
)

func (f *saleFlags) sale() (loadtest.Sale, error) {
	const seeds = 1_000_000 // short enough to read out
	sale := loadtest.Sale{Rate: f.Rate, Connections: f.Connections, Seed: *cmp.Or(f.Seed, new(rand.Uint64N(seeds)))}
	sale.Stock, sale.Buyers = *cmp.Or(f.Stock, new(int64)), *cmp.Or(f.Buyers, new(int))
	// The package would take a zero to mean its default.
	for flag, zero := range map[string]bool{
		"--stock": f.Stock != nil && sale.Stock == 0, "--buyers": f.Buyers != nil && sale.Buyers == 0, "--connections": f.Connections == 0,
	} {
		if zero {
			return sale, fmt.Errorf("%s must be above 0", flag)
		}
	}
	return sale, nil
}

// tidy forgives capitals and stray spaces in a name.
func tidy[T ~string](name T) T { return T(strings.ToLower(strings.TrimSpace(string(name)))) }

// present runs a proof, prints and saves it, and returns the exit status of its verdict.
func (f *saleFlags) present(ctx context.Context, run func(dir string, printer *console.Printer) (*loadtest.Proof, error)) error {
	// A reader that goes away, like head, must not end this process before it has cleaned up.
	brokenPipe := make(chan os.Signal, 1)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	defer signal.Stop(brokenPipe)

	dir, err := f.outDir()
	if err != nil {
		return err
	}
	var table io.Writer = os.Stdout
	if f.JSON {
		table = io.Discard
	}
	printer := console.New(table, os.Stderr)
	proof, err := run(dir, printer)
	if printer.Status(""); err != nil {
		if f.Out == "" {
			_ = os.Remove(dir) // if it is empty
		}
		if ctx.Err() == nil {
			return err
		}
		fmt.Fprintln(os.Stderr, "seckill: interrupted")
		return exitInterrupted
	}
	printer.Conclude(proof)
	if err := f.save(dir, proof, table); err != nil {
		return err
	}
	switch proof.Verdict {
	case loadtest.Violated:
		return exitViolated
	case loadtest.Inconclusive:
		return exitInconclusive
	default:
		return nil
	}
}

// outDir makes the folder for the results. The default gives way to a temporary one where nothing can be written.
func (f *saleFlags) outDir() (string, error) {
	dir := cmp.Or(f.Out, "seckill-results")
	err := os.MkdirAll(dir, 0o750)
	if err == nil {
		var probe *os.File
		if probe, err = os.CreateTemp(dir, ".probe"); err == nil {
			return dir, errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if f.Out != "" {
		return "", fmt.Errorf("--out: %w", err)
	}
	return os.MkdirTemp("", "seckill-results-")
}

func (f *saleFlags) save(dir string, proof *loadtest.Proof, table io.Writer) error {
	encoded, err := json.Marshal(proof)
	if err != nil {
		return err
	}
	if f.JSON {
		fmt.Printf("%s\n", encoded)
	}
	if err := os.WriteFile(filepath.Join(dir, "proof.json"), encoded, 0o600); err != nil {
		return err
	}
	path, err := report.Write(dir, proof)
	if err != nil {
		return err
	}
	_, _ = fmt.Fprintf(table, "Took %.0f s. The report is %s\n", proof.Seconds, path)
	return nil
}
