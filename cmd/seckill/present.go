package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/console"
	"github.com/seckill/seckill/loadtest/report"
)

// The exit statuses of a verdict. That of an interruption is the shell's own for SIGINT.
//
//nolint:errname // they are named for what the shell sees
const (
	exitViolated     exitStatus = 1
	exitInconclusive exitStatus = 3
	exitInterrupted  exitStatus = 130
)

// present runs a proof, prints and saves it, and returns the exit status of its verdict.
func (f *saleFlags) present(ctx context.Context, run func(dir string, printer *console.Printer) (*loadtest.Proof, error)) error {
	// A reader that goes away, like head, must not end this process before it has cleaned up.
	defer surviveBrokenPipe()()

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
