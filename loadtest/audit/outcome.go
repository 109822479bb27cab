package audit

import (
	"context"
	"slices"
	"time"
)

// An Outcome is what a load run left behind of the one thing that it competed for:
// a product's stock, or an account's balance.
type Outcome struct {
	// Initial is what there was before the run, and Left what there is now.
	Initial, Left int64
	// Restocked is what was added during the run.
	Restocked int64
	Records   []Record
}

// A Record is a stored order, or a stored transfer out of the account.
type Record struct {
	ID, Owner string
	Quantity  int64
	Status    string
	// ClosedAt is when an order that is not live gave its stock back, by the shop's clock.
	ClosedAt time.Time
}

// Live reports whether the record still holds what it took.
func (r Record) Live() bool {
	return !slices.Contains([]string{"cancelled", "expired", "refunding", "refunded"}, r.Status)
}

// Sold is the sum of the live records.
func (o Outcome) Sold() (units int64) {
	for _, r := range o.Records {
		if r.Live() {
			units += r.Quantity
		}
	}
	return units
}

// Product reads the outcome of a sale.
func (s Stores) Product(ctx context.Context, id string) (Outcome, error) {
	var o Outcome
	err := s.Shop.QueryRowContext(ctx, `SELECT initial_stock, stock,
		(SELECT COALESCE(SUM(quantity), 0) FROM restocks WHERE product_id = p.id) FROM products p WHERE id = ?`, id).
		Scan(&o.Initial, &o.Left, &o.Restocked)
	if err != nil {
		return o, err
	}
	var (
		r      Record
		closed int64
	)
	const query = `SELECT id, buyer_id, quantity, status, COALESCE(closed_at, 0) FROM orders WHERE product_id = ?`
	err = eachRow(ctx, s.Shop, query, []any{id}, []any{&r.ID, &r.Owner, &r.Quantity, &r.Status, &closed}, func() error {
		r.ClosedAt = time.UnixMicro(closed)
		o.Records = append(o.Records, r)
		return nil
	})
	return o, err
}

// Account reads the outcome of a run on an account that was only spent from.
func (s Stores) Account(ctx context.Context, id string) (Outcome, error) {
	var o Outcome
	err := s.Payment.QueryRowContext(ctx, `SELECT balance,
		(SELECT COALESCE(SUM(amount), 0) FROM transfers WHERE to_id = a.id AND kind = 'opening') FROM accounts a WHERE id = ?`, id).
		Scan(&o.Left, &o.Initial)
	if err != nil {
		return o, err
	}
	var r Record
	err = eachRow(ctx, s.Payment, `SELECT id, from_id, amount, status FROM transfers WHERE from_id = ? AND status = 'completed'`, []any{id},
		[]any{&r.ID, &r.Owner, &r.Quantity, &r.Status}, func() error { o.Records = append(o.Records, r); return nil })
	return o, err
}
