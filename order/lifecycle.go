package order

import (
	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/inventory"
)

// The life of an order:
//
//	pending ⇄ paying → paid → refunding → refunded
//	   │                ↑ └──────────────────↑ (nothing was charged)
//	   ├────────────────┘ (confirmed, or free)
//	   └→ cancelled, expired
//
// A step is one arrow. Taking a step that has been taken changes nothing, which
// is what makes every request safe to repeat.
type step func(o *Order, now database.Time) error

// ExpiryJob is who closed an expired order. No user can have this id.
const ExpiryJob = "shop/expiry"

// beginPayment is committed before any money moves. From then on nothing can
// close the order until the outcome of this attempt is known.
func beginPayment(by string) step {
	return func(o *Order, now database.Time) error {
		_ = expire(o, now)
		switch {
		case o.Status == Paying || o.Status == Paid:
		case o.Status != Pending:
			return o.closed()
		case o.Amount == 0:
			o.Status, o.PaidAt, o.PaidBy = Paid, now, by
		default:
			o.Status, o.PaidBy = Paying, by
			o.PaymentAttempt++
		}
		return nil
	}
}

// endPayment records the outcome of an attempt, unless someone else already has.
func endPayment(attempt int64, charge Charge) step {
	return func(o *Order, now database.Time) error {
		switch {
		case o.Status != Paying || o.PaymentAttempt != attempt:
		case charge.Declined:
			o.Status, o.PaidBy = Pending, ""
		default:
			o.Status, o.PaidAt, o.ChargeID = Paid, now, charge.ID
		}
		return nil
	}
}

func confirm(by, reference string) step {
	return func(o *Order, now database.Time) error {
		if o.Status == Paid && o.PaymentReference == reference {
			return nil
		}
		if o.Status != Pending {
			return o.closed()
		}
		o.Status, o.PaidAt, o.PaidBy, o.PaymentReference = Paid, now, by, reference
		return nil
	}
}

func cancel(by string) step {
	return func(o *Order, now database.Time) error {
		if o.Status == Cancelled {
			return nil
		}
		if o.Status != Pending {
			return o.closed()
		}
		o.Status, o.ClosedAt, o.ClosedBy = Cancelled, now, by
		return nil
	}
}

func expire(o *Order, now database.Time) error {
	if o.Status == Pending && !now.Before(o.ExpiresAt.Time) {
		o.Status, o.ClosedAt, o.ClosedBy = Expired, now, ExpiryJob
	}
	return nil
}

func beginRefund(by string) step {
	return func(o *Order, now database.Time) error {
		switch {
		case o.Status == Refunding || o.Status == Refunded:
		case o.Status == Pending:
			return refusal.New(refusal.OrderClosed, "the order has not been paid, so there is nothing to refund; cancel it instead")
		case o.Status != Paid:
			return o.closed()
		case o.ChargeID == "":
			o.Status, o.ClosedAt, o.ClosedBy = Refunded, now, by
		default:
			o.Status, o.ClosedAt, o.ClosedBy = Refunding, now, by
		}
		return nil
	}
}

func endRefund(refundID string) step {
	return func(o *Order, _ database.Time) error {
		if o.Status == Refunding {
			o.Status, o.RefundID = Refunded, refundID
		}
		return nil
	}
}

// closed says why the order's status rules a step out.
func (o *Order) closed() error {
	if o.Status == Paying {
		return refusal.New(refusal.PaymentInProgress, "a payment of this order is in progress; try again in a few seconds")
	}
	return refusal.New(refusal.OrderClosed, "the order is already %s", o.Status)
}

// returnedAs gives the kind of movement by which an order in this status gave its stock back, or "" if it is live.
func (s Status) returnedAs() inventory.Kind {
	switch s {
	case Cancelled:
		return inventory.Cancelled
	case Expired:
		return inventory.Expired
	case Refunding, Refunded:
		return inventory.Refunded
	default:
		return ""
	}
}

func (s Status) live() bool { return s.returnedAs() == "" }

// transition asks for a step of some orders of one product. Its answer is about the last of them.
type transition struct {
	orderIDs  []string
	step      step
	arrivedAt database.Time
}

// decide takes the step. This is the only place where stock comes back, on the one step that ends an order's being live.
func (t *transition) decide(s *sheet) (receipt Receipt, err error) {
	for _, id := range t.orderIDs {
		before, found := s.orders[id]
		if !found {
			return Receipt{}, NotFound(id)
		}
		after := before
		err = t.step(&after, t.arrivedAt)
		if after.Status != before.Status {
			if t.arrivedAt.After(before.UpdatedAt.Time) { // jobs find an order's events by this, so a slow clock must not turn it back
				after.UpdatedAt = t.arrivedAt
			}
			if before.Status.live() && !after.Status.live() {
				s.Move(after.Status.returnedAs(), id, after.Quantity)
				s.release(after)
			} else {
				s.Touch()
			}
			s.update(after)
		}
		receipt = Receipt{Order: after, Replayed: after.Status == before.Status}
	}
	return receipt, err
}
