package order

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
	"github.com/seckill/seckill/inventory"
)

var noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

func TestTheFirstReasonToRefuseIsGiven(t *testing.T) {
	// Everything is wrong at first. Putting each thing right reveals the next.
	product := inventory.Product{
		Price: valid.MaxMoney, PerBuyerLimit: 2, SaleStartsAt: database.At(noon.Add(time.Microsecond)), SaleEndsAt: database.At(noon), Stock: 1}
	purchase := Purchase{Quantity: 2, Seckill: true, arrivedAt: database.At(noon)}
	for _, test := range []struct {
		want refusal.Code
		mend func()
	}{
		{refusal.InvalidRequest, func() { product.Price /= 2 }},
		{refusal.AlreadyOrdered, func() { purchase.Seckill = false }},
		{refusal.SaleNotOpen, func() { product.SaleStartsAt = database.At(noon) }},
		{refusal.SaleEnded, func() { product.SaleEndsAt = database.At(noon.Add(time.Microsecond)) }},
		{refusal.LimitReached, func() { product.PerBuyerLimit = 3 }},
		{refusal.SoldOut, func() { product.Stock = 2 }},
		{"", func() {}},
	} {
		if err := purchase.check(product, holding{Units: 1}); refusal.CodeOf(err) != test.want {
			t.Fatalf("got %v, want %q", err, test.want)
		}
		test.mend()
	}
}

func TestEachStepLeadsWhereTheDiagramSays(t *testing.T) {
	const closed, inProgress = Status(refusal.OrderClosed), Status(refusal.PaymentInProgress)
	from := []Status{Pending, Paying, Paid, Cancelled, Expired, Refunding, Refunded}
	for name, test := range map[string]struct {
		step step
		to   []Status
	}{
		"pay":             {beginPayment("ann"), []Status{Paying, Paying, Paid, closed, closed, closed, closed}},
		"charged":         {endPayment(1, Charge{ID: "c"}), []Status{Pending, Paid, Paid, Cancelled, Expired, Refunding, Refunded}},
		"declined":        {endPayment(1, Charge{Declined: true}), []Status{Pending, Pending, Paid, Cancelled, Expired, Refunding, Refunded}},
		"a stale outcome": {endPayment(0, Charge{Declined: true}), from},
		"confirm":         {confirm("root", "card"), []Status{Paid, inProgress, closed, closed, closed, closed, closed}},
		"cancel":          {cancel("ann"), []Status{Cancelled, inProgress, closed, Cancelled, closed, closed, closed}},
		"expire early":    {expire, from},
		"refund":          {beginRefund("root"), []Status{closed, inProgress, Refunding, closed, closed, Refunding, Refunded}},
		"money back":      {endRefund("r"), []Status{Pending, Paying, Paid, Cancelled, Expired, Refunded, Refunded}},
	} {
		for i, status := range from {
			o := Order{Status: status, Amount: 5, PaymentAttempt: 1, ChargeID: "c", ExpiresAt: database.At(noon.Add(time.Second))}
			err := test.step(&o, database.At(noon))
			got := o.Status
			if err != nil && got == status {
				got = Status(refusal.CodeOf(err))
			}
			if got != test.to[i] {
				t.Errorf("%s from %s gives %s, want %s", name, status, got, test.to[i])
			}
		}
	}
}

func TestNoSequenceOfRequestsMakesOrLosesStock(t *testing.T) {
	const stock, limit = 12, 4
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := &sheet{
			Shelf:  inventory.NewShelf(inventory.Product{ID: "p", Stock: stock, Price: int64(seed % 3), PerBuyerLimit: limit, HoldSeconds: 40}),
			orders: map[string]Order{}, byKey: map[database.Pair]Order{}, holdings: map[database.Pair]holding{},
		}
		for n := range 150 {
			now := database.At(noon.Add(time.Duration(n+random.IntN(5)) * time.Second)) // clocks differ
			if len(s.placed) == 0 || random.IntN(3) == 0 {
				receipt, err := s.Decide(&Purchase{
					ProductID: "p", BuyerID: fmt.Sprint(random.IntN(5)), Quantity: 1 + random.Int64N(3), IdempotencyKey: fmt.Sprint(random.IntN(9)),
					id: fmt.Sprint(n), arrivedAt: now,
				})
				if err == nil {
					s.orders[receipt.Order.ID] = receipt.Order // as the next group would read it
				}
			} else {
				steps := []step{
					beginPayment("x"), endPayment(random.Int64N(3), Charge{ID: "c", Declined: random.IntN(2) == 0}),
					confirm("x", "r"), cancel("x"), expire, beginRefund("x"), endRefund("r"),
				}
				id := s.placed[random.IntN(len(s.placed))].ID
				_, _ = s.Decide(&transition{orderIDs: []string{id}, step: steps[random.IntN(len(steps))], arrivedAt: now}) // refusals are part of it
			}
			if err := checkSheet(s, stock); err != nil {
				t.Fatalf("seed %d, request %d: %v", seed, n, err)
			}
		}
	}
}

func checkSheet(s *sheet, stock int64) error {
	total, byBuyer, keys := s.Stock, map[string]int64{}, map[database.Pair]bool{}
	for _, o := range s.orders {
		if o.Status == Pending || o.Status == Paying || o.Status == Paid {
			total += o.Quantity
			byBuyer[o.BuyerID] += o.Quantity
		}
		if keys[o.key()] || byBuyer[o.BuyerID] > s.PerBuyerLimit {
			return fmt.Errorf("%+v reuses a key or passes the limit", o)
		}
		if o.UpdatedAt.Before(o.CreatedAt.Time) || o.UpdatedAt.Before(o.PaidAt.Time) || o.UpdatedAt.Before(o.ClosedAt.Time) {
			return fmt.Errorf("%+v has an event after its last change", o)
		}
		keys[o.key()] = true
	}
	for buyer, units := range byBuyer {
		if held := s.holdings[s.holdingKey(buyer)].Units; held != units {
			return fmt.Errorf("buyer %s has %d units, but is counted as having %d", buyer, units, held)
		}
	}
	if total != stock || s.Stock < 0 {
		return fmt.Errorf("%d in stock and %d in all, of %d", s.Stock, total, stock)
	}
	return nil
}
