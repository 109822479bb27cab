// Package audit judges a shop by its stored rows, and by what its clients were told.
// It shares no logic with the services: it has its own SQL and its own arithmetic.
//
// It is safe on a database in use. Each check is one statement, so it sees one
// moment; the only check that spans two databases confirms what it suspects.
// Rows are streamed, so memory does not grow with the tables.
package audit

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/go-sql-driver/mysql"
	"golang.org/x/sync/errgroup"
)

// Rule names an invariant.
type Rule string

// The invariants. The last three need the replies of a load run.
const (
	RuleStock   Rule = "stock"    // initial stock + restocks = stock + units in live orders
	RuleLimit   Rule = "limit"    // no buyer passed the limit that held when they ordered
	RuleKey     Rule = "key"      // no idempotency key made two orders or two transfers
	RuleLedger  Rule = "ledger"   // money is neither made nor lost, and nobody is overdrawn
	RuleCharge  Rule = "charge"   // a paid order has one charge, and any other has none, net
	RuleReply   Rule = "reply"    // what was acknowledged exists, and what was refused does not
	RuleSoldOut Rule = "sold_out" // nobody was turned away while there was enough for them
	RuleSettled Rule = "settled"  // in the end, every buyer was served or the stock was gone
)

// A Violation is one broken invariant, in words that name the rows.
type Violation struct {
	Rule   Rule
	Detail string
}

func (v Violation) String() string { return string(v.Rule) + ": " + v.Detail }

// MarshalText makes a violation one string in JSON.
func (v Violation) MarshalText() ([]byte, error) { return []byte(v.String()), nil }

// maxExamples bounds how many violations one check spells out.
const maxExamples = 5

// findings are the violations of one check: the first few, and a count of all.
type findings struct {
	rule     Rule
	examples []Violation
	count    int
}

func (f *findings) add(format string, args ...any) {
	if f.count++; f.count <= maxExamples {
		f.examples = append(f.examples, Violation{f.rule, fmt.Sprintf(format, args...)})
	}
}

func (f *findings) list() []Violation {
	if more := f.count - len(f.examples); more > 0 {
		return append(f.examples, Violation{f.rule, fmt.Sprintf("and %d more like that", more)})
	}
	return f.examples
}

// Stores are the databases under audit. They may be one and the same.
type Stores struct {
	Shop, Payment *sql.DB
}

// Report says what was looked at and what was wrong.
type Report struct {
	Products  int64 `json:"products"`
	Orders    int64 `json:"orders"`
	Accounts  int64 `json:"accounts"`
	Transfers int64 `json:"transfers"`
	// NoShop and NoLedger say that the only database given lacks that half of the tables.
	NoShop   bool `json:"no_shop"`
	NoLedger bool `json:"no_ledger"`
	// Unsettled orders have a payment or a refund in flight, so their charges are not judged yet.
	Unsettled  int64       `json:"unsettled"`
	Violations []Violation `json:"violations"`
}

type check struct {
	rule Rule
	run  func(context.Context, *findings) error
}

// parallelChecks keeps the audit a modest load for a database that is serving customers.
const parallelChecks = 2

// Check audits every stored row.
func (s Stores) Check(ctx context.Context) (Report, error) {
	report, err := s.survey(ctx)
	if err != nil {
		return Report{}, err
	}
	var checks []check
	if !report.NoShop {
		checks = append(equations(s.Shop, shopEquations), check{RuleLimit, s.checkLimits})
	}
	if !report.NoLedger {
		checks = append(checks, equations(s.Payment, ledgerEquations)...)
	}
	if !report.NoShop && !report.NoLedger {
		checks = append(checks, check{RuleCharge, s.checkCharges})
	}

	found := make([]findings, len(checks))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelChecks)
	for i, c := range checks {
		found[i].rule = c.rule
		group.Go(func() error {
			if err := c.run(ctx, &found[i]); err != nil {
				return fmt.Errorf("checking the %s rule: %w", c.rule, err)
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return Report{}, err
	}
	for _, f := range found {
		report.Violations = append(report.Violations, f.list()...)
	}
	return report, nil
}

// survey counts the rows. A lone database may hold only the shop or only the ledger.
func (s Stores) survey(ctx context.Context) (Report, error) {
	r := Report{Violations: []Violation{}}
	shopErr := s.Shop.QueryRowContext(ctx, `SELECT (SELECT COUNT(*) FROM products), (SELECT COUNT(*) FROM orders),
		(SELECT COUNT(*) FROM orders WHERE status IN ('paying', 'refunding'))`).Scan(&r.Products, &r.Orders, &r.Unsettled)
	ledgerErr := s.Payment.QueryRowContext(ctx, `SELECT (SELECT COUNT(*) FROM accounts), (SELECT COUNT(*) FROM transfers)`).
		Scan(&r.Accounts, &r.Transfers)
	if s.Shop == s.Payment {
		r.NoShop, r.NoLedger = noSuchTable(shopErr) && ledgerErr == nil, noSuchTable(ledgerErr) && shopErr == nil
	}
	switch {
	case shopErr != nil && !r.NoShop:
		return r, fmt.Errorf("reading the shop's tables: %w", shopErr)
	case ledgerErr != nil && !r.NoLedger:
		return r, fmt.Errorf("reading the payment tables: %w", ledgerErr)
	case r.NoLedger:
		var charged bool
		err := s.Shop.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM orders WHERE charge_id IS NOT NULL)`).Scan(&charged)
		if charged {
			err = errors.New("orders were paid from accounts, but the ledger is not in this database: give --payment-db")
		}
		return r, err
	}
	return r, nil
}

func noSuchTable(err error) bool {
	const unknownTable = 1146
	return err != nil && (errors.Is(err, &mysql.MySQLError{Number: unknownTable}) || strings.Contains(err.Error(), "no such table"))
}

// eachRow scans each row of a query into the same columns, and calls visit after each.
func eachRow(ctx context.Context, db *sql.DB, query string, args, columns []any, visit func() error) error {
	rows, err := db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}
