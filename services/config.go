// Package services serves the shop over HTTP, as three gin servers: order,
// inventory and payment. It holds routes, access, errors, metrics, jobs and
// shutdown, and no business rule.
package services

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/seckill/seckill/internal/token"
	"github.com/seckill/seckill/internal/valid"
)

// Name says which service a process is.
type Name string

// The services.
const (
	Order     Name = "order"
	Inventory Name = "inventory"
	Payment   Name = "payment"
)

// NoLock is the lock URL of the control, which takes no lock at all.
const NoLock = "none"

// Config describes one instance of a service. The flags of "seckill serve" explain its fields.
type Config struct {
	Name     Name
	Listen   string
	Instance string
	Signer   *token.Signer
	Log      *slog.Logger

	DatabaseURL string
	PaymentURL  string

	LockURL        string
	Lease          time.Duration
	Fence          bool
	RefuseInOutage bool

	MaxGroup    int
	MaxWaiting  int
	BuyerRate   float64
	ReportEvery time.Duration

	// Checkpoint, if set, is called where a fault drill may want to stop the holder of a lock.
	Checkpoint func(name string)
}

func (c Config) check() error {
	switch {
	case c.Lease < time.Second:
		return fmt.Errorf("--lease must be at least 1s, not %v", c.Lease)
	case c.ReportEvery < time.Second:
		return fmt.Errorf("--report-every must be at least 1s, not %v", c.ReportEvery)
	case !(c.BuyerRate >= 0 && c.BuyerRate <= 1e6):
		return errors.New("--buyer-rate must be between 0 and 1000000")
	}
	return cmp.Or(
		valid.Text("--instance", c.Instance, valid.MaxIDBytes),
		valid.Range("--max-group", c.MaxGroup, 1, 10_000),
		valid.Range("--max-waiting", c.MaxWaiting, 1, 1_000_000),
	)
}
