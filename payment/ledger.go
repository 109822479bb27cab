// Package payment keeps accounts and a double-entry ledger that is only ever appended to.
//
// All money moves by a transfer, decided under the paying account's lock. The
// rule is in transfer.go. Being paid needs no lock, as it can only make a
// balance that someone has just read too low.
package payment

import (
	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
)

// The shop's own accounts. No user's id can contain a slash.
const (
	// Funding pays out opening balances and deposits. Its balance is minus all the money in the ledger.
	Funding = "shop/funding"
	// Sales is paid for orders, and pays their refunds.
	Sales = "shop/sales"
)

// Account is a balance, in minor units of money.
type Account struct {
	ID        string
	Balance   int64
	Version   int64 // raised by each decision to debit
	CreatedAt database.Time
}

// Transfer is one movement of money, or a charge that was declined.
type Transfer struct {
	ID             string
	Kind           Kind
	Status         Status
	Caller         string
	IdempotencyKey string
	FromID, ToID   string
	Amount         int64
	OrderID        string // of a charge or a refund
	CreatedAt      database.Time
}

// Kind says why money moved.
type Kind string

// The kinds of transfer.
const (
	KindOpening  Kind = "opening"
	KindDeposit  Kind = "deposit"
	KindTransfer Kind = "transfer"
	KindCharge   Kind = "charge"
	KindRefund   Kind = "refund"
)

// Status says whether money moved.
type Status string

// The statuses of a transfer.
const (
	Completed Status = "completed"
	Declined  Status = "declined"
)

// Entry is one account's side of a transfer.
type Entry struct {
	Transfer
	Change int64 // negative for a debit
}

// Receipt is the transfer that a request made.
type Receipt struct {
	Transfer Transfer
	Replayed bool // an earlier request with the same key made it
}

func (t Transfer) key() database.Pair {
	return database.Pair{First: t.Caller, Second: t.IdempotencyKey}
}

// NoSuchAccount is the refusal for an account that does not exist, or is someone else's.
func NoSuchAccount(id string) error {
	return refusal.New(refusal.NotFound, "there is no account %q", id)
}

func accountExists(id string) error {
	return refusal.New(refusal.AlreadyExists, "there is already an account with the id %q", id)
}
