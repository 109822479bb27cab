package order

import (
	"context"
	"errors"
	"time"

	"github.com/seckill/seckill/internal/refusal"
)

// Payments is the payment service, as orders need it. After an error the call may still take effect.
type Payments interface {
	// Charge makes the order's current payment attempt, or returns the outcome that the attempt already had.
	Charge(ctx context.Context, o Order) (Charge, error)
	// Refund gives the order's charge back, once however often it is called.
	Refund(ctx context.Context, o Order) (refundID string, err error)
	// NetCharges returns what each order was charged, less what was refunded.
	NetCharges(ctx context.Context, orderIDs []string) (map[string]int64, error)
	// EachCharged calls visit, a page at a time, with the orders that were charged or refunded in the period.
	EachCharged(ctx context.Context, since, until time.Time, visit func(orderIDs []string) error) error
}

// ErrContradicted is the error of a call that the ledger will never accept, such as the refund of a charge that it does not have.
var ErrContradicted = errors.New("the ledger contradicts the order")

// Charge is the final outcome of one attempt to pay.
type Charge struct {
	ID       string
	Declined bool
}

// Pay pays an order from its buyer's account: it commits the attempt, makes the
// charge, and commits the outcome. If it is cut short, Settle finishes the job.
func (s *Service) Pay(ctx context.Context, o Order, by string) (Order, error) {
	if err := s.needPayments(); err != nil {
		return Order{}, err
	}
	for range 2 {
		begun, err := s.take(ctx, beginPayment(by), o.ProductID, o.ID)
		if err != nil || begun.Order.Status == Paid {
			return begun.Order, err
		}
		if o, err = s.finishPayment(ctx, begun.Order); err != nil || o.ChargeID != "" {
			return o, err
		}
		// An attempt that was already under way may have been declined before
		// the buyer's last deposit, so this request gets one of its own.
		if !begun.Replayed {
			break
		}
	}
	return Order{}, refusal.New(refusal.InsufficientFunds,
		"the account %q does not exist or holds less than %d; the order can be paid until it expires", o.BuyerID, o.Amount)
}

func (s *Service) finishPayment(ctx context.Context, o Order) (Order, error) {
	charge, err := s.payments.Charge(ctx, o)
	if err != nil {
		return Order{}, unsettled(err)
	}
	ended, err := s.take(ctx, endPayment(o.PaymentAttempt, charge), o.ProductID, o.ID)
	return ended.Order, unsettled(err)
}

// Refund takes a paid order back: first its stock, then the money that was charged for it.
func (s *Service) Refund(ctx context.Context, o Order, by string) (Order, error) {
	if err := s.needPayments(); err != nil && o.PaymentAttempt > 0 {
		return Order{}, err
	}
	begun, err := s.take(ctx, beginRefund(by), o.ProductID, o.ID)
	if err != nil || begun.Order.Status == Refunded {
		return begun.Order, err
	}
	return s.finishRefund(ctx, begun.Order)
}

func (s *Service) finishRefund(ctx context.Context, o Order) (Order, error) {
	if err := s.needPayments(); err != nil { // another instance has charged it since it was read
		return Order{}, unsettled(err)
	}
	refundID, err := s.payments.Refund(ctx, o)
	if err != nil {
		return Order{}, unsettled(err)
	}
	ended, err := s.take(ctx, endRefund(refundID), o.ProductID, o.ID)
	return ended.Order, unsettled(err)
}

func (s *Service) needPayments() error {
	if s.payments == nil {
		return refusal.New(refusal.Busy, "this order service was started without a payment service; nothing was done")
	}
	return nil
}

// unsettled turns any failure after the first commit into OutcomeUnknown, since something has been done.
func unsettled(err error) error {
	if err == nil {
		return nil
	}
	return refusal.Because(err, refusal.OutcomeUnknown,
		"the payment service's answer could not be had or recorded; the order will settle by itself, and repeating the request is safe")
}
