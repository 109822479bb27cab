// Package order places, pays, cancels, expires and refunds orders.
//
// Every change to an order is decided under its product's lock and committed
// with the product's stock. The rules are in purchase.go and lifecycle.go.
package order

import (
	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
)

// Order is a buyer's claim on some units of a product.
type Order struct {
	ID             string
	ProductID      string
	BuyerID        string
	IdempotencyKey string
	Seckill        bool // placed through the one-unit, once-only way to buy
	Quantity       int64
	Amount         int64
	BuyerLimit     int64 // the product's limit when the order was placed
	PlacedVersion  int64 // the product's version just after that
	Status         Status
	CreatedAt      database.Time
	ExpiresAt      database.Time
	UpdatedAt      database.Time

	PaymentAttempt   int64
	PaidAt           database.Time
	PaidBy           string
	ChargeID         string // if it was paid from the buyer's account
	PaymentReference string // if it was paid elsewhere

	ClosedAt database.Time
	ClosedBy string
	RefundID string
}

// Status is where an order is in its life.
type Status string

// The statuses. The first three are live: the order holds its stock.
const (
	Pending   Status = "pending"
	Paying    Status = "paying" // a charge may be on its way
	Paid      Status = "paid"
	Cancelled Status = "cancelled"
	Expired   Status = "expired"
	Refunding Status = "refunding" // the stock is back, and the money is on its way
	Refunded  Status = "refunded"
)

// Receipt is an order after a request.
type Receipt struct {
	Order Order
	// Replayed says that an earlier request had already done what this one asked.
	Replayed bool
}

func (o Order) key() database.Pair {
	return database.Pair{First: o.BuyerID, Second: o.IdempotencyKey}
}

// NotFound is the refusal for an order that does not exist, or is someone else's.
func NotFound(id string) error {
	return refusal.New(refusal.NotFound, "there is no order %q", id)
}
