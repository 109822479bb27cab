package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/seckill/seckill/labs"
	"github.com/seckill/seckill/labs/stage"
)

type labCommand struct {
	Name     string `arg:"" optional:"" help:"The lesson to run. Without one, list them."`
	Embedded bool   `help:"Use miniredis and SQLite wherever they serve, even if Redis and MySQL are installed. They start at once."`
}

func (c *labCommand) Run(ctx context.Context) error { return c.run(ctx, labs.All(), os.Stdout) }

func (c *labCommand) run(ctx context.Context, all []stage.Lab, out io.Writer) error {
	if c.Name == "" {
		return listLabs(all, out)
	}
	lab, err := findLab(all, c.Name)
	if err != nil {
		return err
	}
	servers := &stage.Servers{Embedded: c.Embedded}
	err = lab.Run(ctx, servers, out)
	if errors.Is(err, stage.ErrUnexpected) {
		err = exitStatus(1)
	}
	return errors.Join(err, servers.Close())
}

func listLabs(all []stage.Lab, out io.Writer) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, lab := range all {
		if lab.Needs != "" {
			lab.Title += " (needs " + lab.Needs + ")"
		}
		fmt.Fprintf(table, "%s\t%s\n", lab.Name, lab.Title)
	}
	return table.Flush()
}

// findLab also takes the name of a lab's file, such as no_expiry.go.
func findLab(all []stage.Lab, typed string) (stage.Lab, error) {
	name := strings.ReplaceAll(strings.TrimSuffix(strings.TrimSpace(typed), ".go"), "_", "-")
	var names []string
	for _, lab := range all {
		if strings.EqualFold(lab.Name, name) {
			return lab, nil
		}
		names = append(names, lab.Name)
	}
	return stage.Lab{}, fmt.Errorf("there is no lab %q: choose from %s", typed, strings.Join(names, ", "))
}
