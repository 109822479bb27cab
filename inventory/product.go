// Package inventory keeps products, their stock and the record of every change to it.
package inventory

import (
	"cmp"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
)

// Product is something on sale.
type Product struct {
	ID string
	Terms
	Stock        int64 // what can still be bought
	InitialStock int64
	Version      int64  // raised by every change to the product or to one of its orders
	Serial       string // sorts products by age
	CreatedAt    database.Time
}

// Terms are what an admin may edit. An order keeps the terms under which it was placed.
type Terms struct {
	Name          string
	Price         int64 // of one unit, in minor units of money
	PerBuyerLimit int64 // units in one buyer's live orders; 0 is no limit
	HoldSeconds   int64 // how long an unpaid order keeps its stock
	SaleStartsAt  database.Time
	SaleEndsAt    database.Time
}

// DefaultTerms returns the terms that hold unless others are given.
func DefaultTerms() Terms {
	return Terms{PerBuyerLimit: 1, HoldSeconds: 15 * 60}
}

const (
	maxNameBytes   = 512
	maxHoldSeconds = 365 * 24 * 60 * 60
)

func (t Terms) check() error {
	if !t.SaleStartsAt.IsZero() && !t.SaleEndsAt.IsZero() && !t.SaleEndsAt.After(t.SaleStartsAt.Time) {
		return refusal.New(refusal.InvalidRequest, "sale_ends_at must be after sale_starts_at")
	}
	return cmp.Or(
		valid.Text("name", t.Name, maxNameBytes),
		valid.Range("price", t.Price, 0, valid.MaxMoney),
		valid.Range("per_buyer_limit", t.PerBuyerLimit, 0, valid.MaxUnits),
		valid.Range("hold_seconds", t.HoldSeconds, 1, maxHoldSeconds),
	)
}

// NotYetOpen reports whether now is before the sale. The sale includes its opening instant.
func (t Terms) NotYetOpen(now time.Time) bool {
	return now.Before(t.SaleStartsAt.Time)
}

// Ended reports whether now is after the sale. The sale excludes its closing instant.
func (t Terms) Ended(now time.Time) bool {
	return !t.SaleEndsAt.IsZero() && !now.Before(t.SaleEndsAt.Time)
}

// Movement is one change to a product's stock.
type Movement struct {
	ProductID  string
	Version    int64 // of the product, after the change
	Kind       Kind
	Reference  string // the id of the order or the restock
	Quantity   int64  // negative when stock left
	StockAfter int64
	LockToken  int64
	Instance   string
	CreatedAt  database.Time
}

// Kind says why stock moved.
type Kind string

// The kinds of movement.
const (
	Ordered   Kind = "order"
	Cancelled Kind = "cancel"
	Expired   Kind = "expire"
	Refunded  Kind = "refund"
	Restocked Kind = "restock"
)

func noSuchProduct(id string) error {
	return refusal.New(refusal.NotFound, "there is no product %q", id)
}
