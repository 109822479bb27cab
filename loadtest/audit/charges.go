package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// A bill is what the shop says of one order. Its zero value is an order that does not exist.
type bill struct {
	order, buyer, status, charge string
	amount, attempt              int64
}

const billQuery = `SELECT id, buyer_id, status, COALESCE(charge_id, ''), amount, payment_attempt FROM orders `

func (b *bill) columns() []any {
	return []any{&b.order, &b.buyer, &b.status, &b.charge, &b.amount, &b.attempt}
}

// A tally is what the ledger says of one order. With one charge, charge and payer are its own.
type tally struct {
	order, charge, payer string
	charges, net         int64
}

const (
	tallyQuery = `SELECT order_id,
		MAX(CASE kind WHEN 'charge' THEN id ELSE '' END), MAX(CASE kind WHEN 'charge' THEN from_id ELSE '' END),
		SUM(CASE kind WHEN 'charge' THEN 1 ELSE 0 END), SUM(CASE kind WHEN 'charge' THEN amount ELSE -amount END)
		FROM transfers WHERE status = 'completed' AND `
	tallyOrder = ` GROUP BY order_id ORDER BY order_id`
)

func (t *tally) columns() []any { return []any{&t.order, &t.charge, &t.payer, &t.charges, &t.net} }

// mismatch says how the shop and the ledger disagree about an order, if they do.
func mismatch(b bill, t tally) string {
	switch {
	case b.status == "paying" || b.status == "refunding":
		return ""
	case b.status != "paid" || b.charge == "":
		if t.net != 0 {
			return fmt.Sprintf("was not paid from an account (status %q), but %d was charged for it, net", b.status, t.net)
		}
	case t.charges != 1 || t.net != b.amount:
		return fmt.Sprintf("was paid and costs %d, but has %d charges of %d in all, net", b.amount, t.charges, t.net)
	case t.charge != b.charge || t.payer != b.buyer:
		return fmt.Sprintf("was paid by %q with charge %s, but the ledger has charge %s to %q", b.buyer, b.charge, t.charge, t.payer)
	}
	return ""
}

// checkCharges walks the paid orders and the ledger side by side, both by order id.
func (s Stores) checkCharges(ctx context.Context, found *findings) error {
	ledger, err := s.Payment.QueryContext(ctx, tallyQuery+`order_id IS NOT NULL`+tallyOrder) //nolint:rowserrcheck // advance does
	if err != nil {
		return err
	}
	defer ledger.Close()

	var next tally // its order is empty once the ledger has ended
	advance := func() error {
		if next = (tally{}); !ledger.Next() {
			return ledger.Err()
		}
		return ledger.Scan(next.columns()...)
	}
	// passUnpaid moves over the charges of orders that are not among the paid.
	passUnpaid := func(before func(order string) bool) error {
		for next.order != "" && before(next.order) {
			if err := errors.Join(s.compare(ctx, bill{order: next.order}, next, found), advance()); err != nil {
				return err
			}
		}
		return nil
	}
	if err := advance(); err != nil {
		return err
	}
	var paid bill
	err = eachRow(ctx, s.Shop, billQuery+`WHERE status = 'paid' AND charge_id IS NOT NULL ORDER BY id`, nil, paid.columns(), func() error {
		if err := passUnpaid(func(order string) bool { return order < paid.order }); err != nil {
			return err
		}
		if next.order != paid.order {
			return s.compare(ctx, paid, tally{}, found)
		}
		return errors.Join(s.compare(ctx, paid, next, found), advance())
	})
	if err != nil {
		return err
	}
	return passUnpaid(func(string) bool { return true })
}

// maxConfirmed bounds the extra queries when everything disagrees, as with the wrong payment database.
const maxConfirmed = 1000

// compare reports a disagreement only if it is real. The two sides were read at
// different moments, so it reads the order, the ledger and the order again: an
// order that stood still meanwhile was in that state when the ledger was read.
func (s Stores) compare(ctx context.Context, b bill, t tally, found *findings) error {
	if mismatch(b, t) == "" {
		return nil
	}
	order := b.order
	if found.count < maxConfirmed {
		var again bill
		b, t = bill{}, tally{}
		err := errors.Join(
			scanIfAny(s.Shop.QueryRowContext(ctx, billQuery+`WHERE id = ?`, order), b.columns()),
			scanIfAny(s.Payment.QueryRowContext(ctx, tallyQuery+`order_id = ?`+tallyOrder, order), t.columns()),
			scanIfAny(s.Shop.QueryRowContext(ctx, billQuery+`WHERE id = ?`, order), again.columns()),
		)
		if err != nil || again != b {
			return err
		}
	}
	if problem := mismatch(b, t); problem != "" {
		found.add("order %s %s", order, problem)
	}
	return nil
}

func scanIfAny(row *sql.Row, columns []any) error {
	if err := row.Scan(columns...); !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	return nil
}
