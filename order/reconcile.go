package order

import (
	"context"
	"slices"
	"time"

	"gorm.io/gorm/clause"

	"github.com/seckill/seckill/internal/database"
)

// Discrepancy is an order whose status and the ledger disagree. The services
// never make one: it takes something like a restored backup, and a person to put it right.
type Discrepancy struct {
	OrderID  string `gorm:"primaryKey"`
	Expected int64  // the net charge that the order calls for
	Charged  int64  // the net charge in the ledger
	FoundAt  database.Time
}

// Reconcile compares orders with the ledger, for everything that changed on either side in the period,
// and records where they disagree.
// The period must be far enough in the past for all its commits to have landed.
func (s *Service) Reconcile(ctx context.Context, since, until time.Time) error {
	compare := func(orderIDs []string) error {
		for batch := range slices.Chunk(orderIDs, 200) {
			if err := s.compare(ctx, batch, until); err != nil {
				return err
			}
		}
		return nil
	}
	var changed []string
	err := s.db.Indexed(ctx, "orders", "orders_by_change").
		Where("updated_at >= ? AND updated_at < ? AND payment_attempt > 0", database.At(since), database.At(until)).
		Pluck("id", &changed).Error
	if err != nil {
		return err
	}
	if err := compare(changed); err != nil {
		return err
	}
	return s.payments.EachCharged(ctx, since, until, compare)
}

// compare reads the ledger first: an order that is then still unchanged since until had no charge on its way.
func (s *Service) compare(ctx context.Context, orderIDs []string, until time.Time) error {
	charged, err := s.payments.NetCharges(ctx, orderIDs)
	if err != nil {
		return err
	}
	var orders []Order
	reads := s.db.Reads()
	reads.ByID(&orders, "orders", orderIDs)
	if err := reads.Flush(ctx); err != nil {
		return err
	}
	expected := map[string]int64{}
	for _, o := range orders {
		switch {
		case o.Status == Paying || o.Status == Refunding || o.PaymentAttempt > 0 && !o.UpdatedAt.Before(until):
			expected[o.ID] = charged[o.ID] // its turn comes in a later period
		case o.Status == Paid && o.ChargeID != "":
			expected[o.ID] = o.Amount
		}
	}
	for _, id := range orderIDs {
		if expected[id] != charged[id] {
			if err := s.record(ctx, id, expected[id], charged[id]); err != nil {
				return err
			}
		}
	}
	return nil
}

// record stores an order's discrepancy and tells of it, unless that has been done.
func (s *Service) record(ctx context.Context, orderID string, expected, charged int64) error {
	found := Discrepancy{OrderID: orderID, Expected: expected, Charged: charged, FoundAt: database.Now()}
	stored := s.db.Gorm.WithContext(ctx).Clauses(clause.OnConflict{DoNothing: true}).Create(&found)
	if stored.RowsAffected > 0 && s.OnDiscrepancy != nil {
		s.OnDiscrepancy(found)
	}
	return stored.Error
}

// Discrepancies returns a page of what Reconcile has found.
func (s *Service) Discrepancies(ctx context.Context, paging database.Paging) (database.Page[Discrepancy], error) {
	return database.PageByID(s.db.Gorm.WithContext(ctx), paging, "order_id", func(d Discrepancy) string { return d.OrderID })
}
