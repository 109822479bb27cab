package order

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/seckill/seckill/internal/database"
)

// SalesReport is what happened to one product's orders in one period.
type SalesReport struct {
	ID        string
	ProductID string
	StartsAt  database.Time
	EndsAt    database.Time
	Orders    int64 // placed
	Units     int64 // in those orders
	Paid      int64
	Cancelled int64
	Expired   int64
	Refunded  int64
	Revenue   int64 // paid less refunded
}

// Report sums up the time from since to until, in periods of the given length.
// It reads only the orders that have changed since then, and returns the reports for its caller to store.
func (s *Service) Report(ctx context.Context, since, until time.Time, period time.Duration) (*database.Rows, error) {
	rows, err := s.db.Indexed(ctx, "orders", "orders_by_change").
		Select("product_id, status, quantity, amount, created_at, paid_at, closed_at").
		Where("updated_at >= ?", database.At(since)).Rows()
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	t := tally{since: since, until: until, period: period, reports: map[tallyKey]*SalesReport{}}
	for rows.Next() {
		var o Order
		if err := rows.Scan(&o.ProductID, &o.Status, &o.Quantity, &o.Amount, &o.CreatedAt, &o.PaidAt, &o.ClosedAt); err != nil {
			return nil, err
		}
		t.count(o)
	}
	return t.rows(), rows.Err()
}

// SalesReports returns a page of the reports whose periods end after since, oldest first. An empty productID means all.
func (s *Service) SalesReports(ctx context.Context, productID string, since time.Time, paging database.Paging) (database.Page[SalesReport], error) {
	query := s.db.Gorm.WithContext(ctx)
	if productID != "" {
		query = query.Where("product_id = ?", productID)
	}
	if !since.IsZero() { // a report is made after its period, so the id narrows the search
		query = query.Where("id >= ? AND ends_at > ?", database.FirstIDAt(since), database.At(since))
	}
	return database.PageByID(query, paging, "id", func(r SalesReport) string { return r.ID })
}

type tally struct {
	since, until time.Time
	period       time.Duration
	reports      map[tallyKey]*SalesReport
}

type tallyKey struct {
	productID string
	startsAt  database.Time
}

// count adds each event in an order's life to the period in which it happened.
func (t tally) count(o Order) {
	if r := t.reportAt(o.ProductID, o.CreatedAt); r != nil {
		r.Orders++
		r.Units += o.Quantity
	}
	if r := t.reportAt(o.ProductID, o.PaidAt); r != nil {
		r.Paid++
		r.earn(o.Amount)
	}
	if r := t.reportAt(o.ProductID, o.ClosedAt); r != nil {
		switch o.Status {
		case Cancelled:
			r.Cancelled++
		case Expired:
			r.Expired++
		default:
			r.Refunded++
			r.earn(-o.Amount)
		}
	}
}

// earn saturates instead of overflowing, which it would take thousands of the largest orders to do.
func (r *SalesReport) earn(amount int64) {
	r.Revenue = min(max(r.Revenue+amount, math.MinInt64/2), math.MaxInt64/2)
}

// reportAt returns nil for a time that is not being reported on.
func (t tally) reportAt(productID string, at database.Time) *SalesReport {
	if at.IsZero() || at.Before(t.since) || !at.Before(t.until) {
		return nil
	}
	key := tallyKey{productID, database.At(at.Truncate(t.period))}
	if t.reports[key] == nil {
		t.reports[key] = &SalesReport{ProductID: productID, StartsAt: key.startsAt, EndsAt: database.At(key.startsAt.Add(t.period))}
	}
	return t.reports[key]
}

func (t tally) rows() *database.Rows {
	reports := slices.SortedFunc(maps.Values(t.reports), func(a, b *SalesReport) int {
		return cmp.Or(a.StartsAt.Compare(b.StartsAt.Time), cmp.Compare(a.ProductID, b.ProductID))
	})
	rows := &database.Rows{
		Table: "sales_reports", Columns: "id, product_id, starts_at, ends_at, orders, units, paid, cancelled, expired, refunded, revenue",
	}
	for _, r := range reports {
		id, _ := database.NewID()
		rows.Add(id, r.ProductID, r.StartsAt, r.EndsAt, r.Orders, r.Units, r.Paid, r.Cancelled, r.Expired, r.Refunded, r.Revenue)
	}
	return rows
}
