package order

import (
	"context"
	"maps"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"gorm.io/gorm/clause"

	"github.com/seckill/seckill/internal/database"
)

// settleAfter gives the request that began a payment time to finish it. Interfering would be harmless, only wasteful.
const settleAfter = 2 * time.Second

// Settle finishes the payments and refunds that were begun and left in doubt,
// by sending the same call again: payment answers a repeat with the first outcome.
func (s *Service) Settle(ctx context.Context) error {
	const round = 2000
	for {
		var inDoubt []Order
		err := s.db.Indexed(ctx, "orders", "orders_by_status").Select("*").
			Where("status IN ? AND updated_at < ?", []string{string(Paying), string(Refunding)}, database.At(time.Now().Add(-settleAfter))).
			Limit(round).Scan(&inDoubt).Error
		if err != nil {
			return err
		}
		var group errgroup.Group
		group.SetLimit(jobParallelism)
		for _, o := range inDoubt {
			finish := s.finishPayment
			if o.Status == Refunding {
				finish = s.finishRefund
			}
			group.Go(func() error {
				_, err := finish(ctx, o)
				return err
			})
		}
		if err := group.Wait(); err != nil || len(inDoubt) < round {
			return err
		}
	}
}

// Discrepancy is an order whose status and the ledger disagree. The services
// never make one: it takes something like a restored backup, and a person to put it right.
type Discrepancy struct {
	OrderID  string `gorm:"primaryKey"`
	Expected int64  // the net charge that the order calls for
	Charged  int64  // the net charge in the ledger
	FoundAt  database.Time
}

// Reconcile compares orders with the ledger, for everything that changed on either side in the period,
// and records and returns where they disagree.
// The period must be far enough in the past for all its commits to have landed.
func (s *Service) Reconcile(ctx context.Context, since, until time.Time) ([]Discrepancy, error) {
	found := map[string]Discrepancy{} // an order may have changed on both sides
	compare := func(orderIDs []string) error {
		for batch := range slices.Chunk(orderIDs, 200) {
			more, err := s.compare(ctx, batch, until)
			if err != nil {
				return err
			}
			for _, d := range more {
				found[d.OrderID] = d
			}
		}
		return nil
	}
	var changed []string
	err := s.db.Indexed(ctx, "orders", "orders_by_change").
		Where("updated_at >= ? AND updated_at < ? AND payment_attempt > 0", database.At(since), database.At(until)).
		Pluck("id", &changed).Error
	if err == nil {
		err = compare(changed)
	}
	if err == nil {
		err = s.payments.EachCharged(ctx, since, until, compare)
	}
	all := slices.Collect(maps.Values(found))
	if err == nil {
		err = s.db.Gorm.WithContext(ctx).Clauses(clause.OnConflict{DoNothing: true}).CreateInBatches(all, 100).Error
	}
	return all, err
}

// compare reads the ledger first: an order that is then still unchanged since until had no charge on its way.
func (s *Service) compare(ctx context.Context, orderIDs []string, until time.Time) ([]Discrepancy, error) {
	charged, err := s.payments.NetCharges(ctx, orderIDs)
	if err != nil {
		return nil, err
	}
	var orders []Order
	reads := s.db.Reads()
	database.ByID(reads, &orders, "orders", orderIDs)
	if err := reads.Flush(ctx); err != nil {
		return nil, err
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
	var found []Discrepancy
	for _, id := range orderIDs {
		if expected[id] != charged[id] {
			found = append(found, Discrepancy{OrderID: id, Expected: expected[id], Charged: charged[id], FoundAt: database.Now()})
		}
	}
	return found, nil
}

// Discrepancies returns a page of what Reconcile has found.
func (s *Service) Discrepancies(ctx context.Context, paging database.Paging) (database.Page[Discrepancy], error) {
	return database.PageByID(s.db.Gorm.WithContext(ctx), paging, "order_id", func(d Discrepancy) string { return d.OrderID })
}
