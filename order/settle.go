package order

import (
	"cmp"
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/database"
)

const (
	// settleAfter gives the request that began a payment time to finish it. Interfering would be harmless, only wasteful.
	settleAfter = 2 * time.Second
	settleRound = 2000
)

// Settle finishes the payments and refunds that were begun and left in doubt,
// by sending the same call again: payment answers a repeat with the first outcome.
func (s *Service) Settle(ctx context.Context) error {
	var failed error // one order that cannot be settled must not hold up those after it
	for after := ""; ; {
		var inDoubt []Order
		err := s.db.Indexed(ctx, "orders", "orders_by_status").Select("*").
			Where("status IN ? AND id > ?", []string{string(Paying), string(Refunding)}, after).
			Where("updated_at < ?", database.At(time.Now().Add(-settleAfter))).
			Order("id").Limit(settleRound).Scan(&inDoubt).Error
		if err != nil {
			return err
		}
		var group errgroup.Group
		group.SetLimit(jobParallelism)
		for _, o := range inDoubt {
			after = o.ID
			group.Go(func() error { return s.settle(ctx, o) })
		}
		if failed = cmp.Or(failed, group.Wait()); len(inDoubt) < settleRound {
			return failed
		}
	}
}

func (s *Service) settle(ctx context.Context, o Order) error {
	finish := s.finishPayment
	if o.Status == Refunding {
		finish = s.finishRefund
	}
	if _, err := finish(ctx, o); !errors.Is(err, ErrContradicted) {
		return err
	}
	charged, err := s.payments.NetCharges(ctx, []string{o.ID})
	if err != nil {
		return err
	}
	return s.record(ctx, o.ID, o.Amount, charged[o.ID])
}
