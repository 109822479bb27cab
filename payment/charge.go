package payment

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
)

const maxOrderIDBytes = 26

// Charge takes the amount of an order from its buyer's account. Each attempt has one
// outcome for ever, completed or declined. Its key belongs to Sales, so no user can take it first.
func (s *Service) Charge(ctx context.Context, orderID string, attempt int64, from string, amount int64) (Receipt, error) {
	if err := cmp.Or(
		valid.Text("order_id", orderID, maxOrderIDBytes), valid.Range("attempt", attempt, 1, math.MaxInt64),
		valid.ID("from", from), checkAmount(amount),
	); err != nil {
		return Receipt{}, err
	}
	key := Key{Caller: Sales, Value: fmt.Sprintf("charge/%s/%d", orderID, attempt)}
	return s.move(ctx, key, Transfer{Kind: KindCharge, FromID: from, ToID: Sales, Amount: amount, OrderID: orderID})
}

// Refund gives a completed charge back, at most once.
func (s *Service) Refund(ctx context.Context, chargeID string) (Receipt, error) {
	charge, err := s.transfers.Find(ctx, chargeID)
	if err != nil {
		return Receipt{}, err
	}
	if charge.Kind != KindCharge || charge.Status != Completed {
		return Receipt{}, noSuchCharge(chargeID)
	}
	key := Key{Caller: Sales, Value: "refund/" + chargeID}
	return s.move(ctx, key, Transfer{Kind: KindRefund, FromID: Sales, ToID: charge.FromID, Amount: charge.Amount, OrderID: charge.OrderID})
}

func noSuchCharge(id string) error {
	return refusal.New(refusal.NotFound, "there is no completed charge %q", id)
}

// ChargeFilter narrows a list of charges by each field that is set. Its times count to the millisecond.
type ChargeFilter struct {
	OrderIDs     []string
	Since, Until time.Time
}

// Charges returns a page of the completed charges and refunds, oldest first.
func (s *Service) Charges(ctx context.Context, filter ChargeFilter, paging database.Paging) (database.Page[Transfer], error) {
	query := s.db.Gorm.WithContext(ctx).Where("kind IN ?", []string{string(KindCharge), string(KindRefund)})
	if len(filter.OrderIDs) > 0 {
		query = s.db.Indexed(ctx, "transfers", "transfers_by_order").Select("*").Where("order_id IN ?", filter.OrderIDs)
	}
	query = query.Where("status = ? AND id >= ?", string(Completed), database.FirstIDAt(filter.Since))
	if !filter.Until.IsZero() {
		query = query.Where("id < ?", database.FirstIDAt(filter.Until))
	}
	return database.PageByID(query, paging, "id", func(t Transfer) string { return t.ID })
}
