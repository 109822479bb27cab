package main

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/seckill/seckill/loadtest"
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
