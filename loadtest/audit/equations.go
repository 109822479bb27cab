package audit

import (
	"context"
	"database/sql"
	"strings"
)

// An equation is an invariant that SQL can state. Its query returns the rows that
// break it, with one column for each verb of the message.
type equation struct {
	rule    Rule
	message string
	query   string
}

const liveStatuses = `('pending', 'paying', 'paid')`

var shopEquations = []equation{
	{RuleStock, "product %q was supplied with %s units, but %s are in live orders and %s in stock", `
		SELECT p.id, p.initial_stock + COALESCE(r.units, 0), COALESCE(o.units, 0), p.stock
		FROM products p
		LEFT JOIN (SELECT product_id, SUM(quantity) AS units FROM restocks GROUP BY product_id) r ON r.product_id = p.id
		LEFT JOIN (SELECT product_id, SUM(CASE WHEN status IN ` + liveStatuses + ` THEN quantity ELSE 0 END) AS units
			FROM orders GROUP BY product_id) o ON o.product_id = p.id
		WHERE p.stock < 0 OR p.initial_stock + COALESCE(r.units, 0) <> p.stock + COALESCE(o.units, 0)`},
	{RuleStock, "there are orders for product %q, which does not exist", `
		SELECT o.product_id FROM (SELECT DISTINCT product_id FROM orders) o
		LEFT JOIN products p ON p.id = o.product_id WHERE p.id IS NULL`},
	{RuleStock, "the movements of product %q leave %s units, but its stock is %s", `
		SELECT p.id, p.initial_stock + COALESCE(m.units, 0), p.stock
		FROM products p
		LEFT JOIN (SELECT product_id, SUM(quantity) AS units FROM movements GROUP BY product_id) m ON m.product_id = p.id
		WHERE p.initial_stock + COALESCE(m.units, 0) <> p.stock`},
	{RuleKey, "key %q of buyer %q made %s orders", `
		SELECT idempotency_key, buyer_id, COUNT(*) FROM orders WHERE idempotency_key IS NOT NULL
		GROUP BY buyer_id, idempotency_key HAVING COUNT(*) > 1`},
}

var ledgerEquations = []equation{
	{RuleLedger, "account %q is overdrawn: its balance is %s", `
		SELECT id, balance FROM accounts WHERE balance < 0 AND id <> 'shop/funding'`},
	{RuleLedger, "the entries sum to %s, not to zero", `
		SELECT total FROM (SELECT SUM(amount) AS total FROM entries) e WHERE total <> 0`},
	{RuleLedger, "account %q has a balance of %s, but its entries sum to %s", `
		SELECT a.id, a.balance, COALESCE(e.total, 0)
		FROM accounts a
		LEFT JOIN (SELECT account_id, SUM(amount) AS total FROM entries GROUP BY account_id) e ON e.account_id = a.id
		WHERE a.balance <> COALESCE(e.total, 0)`},
	{RuleLedger, "transfer %s of %s is %s, but its entries are %s and %s", `
		SELECT t.id, t.amount, t.status, COALESCE(debit.amount, 0), COALESCE(credit.amount, 0)
		FROM transfers t
		LEFT JOIN entries debit ON debit.account_id = t.from_id AND debit.transfer_id = t.id
		LEFT JOIN entries credit ON credit.account_id = t.to_id AND credit.transfer_id = t.id
		WHERE COALESCE(credit.amount, 0) <> CASE t.status WHEN 'completed' THEN t.amount ELSE 0 END
			OR COALESCE(debit.amount, 0) <> -COALESCE(credit.amount, 0)`},
	// If each transfer has its two entries, a count shows whether there are others, and spares the search.
	{RuleLedger, "the entry of account %q for transfer %s is part of no transfer", `
		SELECT e.account_id, e.transfer_id
		FROM entries e
		LEFT JOIN transfers t ON t.id = e.transfer_id
		WHERE (SELECT COUNT(*) FROM entries) <> 2 * (SELECT COUNT(*) FROM transfers WHERE status = 'completed' AND amount <> 0)
			AND (t.id IS NULL OR e.account_id NOT IN (t.from_id, t.to_id))`},
	{RuleLedger, "there are entries for account %q, which does not exist", `
		SELECT e.account_id FROM (SELECT DISTINCT account_id FROM entries) e
		LEFT JOIN accounts a ON a.id = e.account_id WHERE a.id IS NULL`},
	{RuleKey, "key %q of caller %q made %s transfers", `
		SELECT idempotency_key, caller, COUNT(*) FROM transfers GROUP BY caller, idempotency_key HAVING COUNT(*) > 1`},
}

func equations(db *sql.DB, all []equation) []check {
	checks := make([]check, len(all))
	for i, e := range all {
		checks[i] = check{e.rule, func(ctx context.Context, found *findings) error { return e.solve(ctx, db, found) }}
	}
	return checks
}

func (e equation) solve(ctx context.Context, db *sql.DB, found *findings) error {
	// Scanned as text, because a sum that has gone wrong need not fit an int64.
	texts := make([]string, strings.Count(e.message, "%"))
	columns, values := make([]any, len(texts)), make([]any, len(texts))
	for i := range texts {
		columns[i] = &texts[i]
	}
	return eachRow(ctx, db, e.query, nil, columns, func() error {
		for i, text := range texts {
			values[i] = text
		}
		found.add(e.message, values...)
		return nil
	})
}
