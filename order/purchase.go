package order

import (
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
	"github.com/seckill/seckill/inventory"
)

// Purchase asks for an order.
type Purchase struct {
	ProductID      string
	BuyerID        string
	Quantity       int64
	Seckill        bool   // only for a buyer who has no live order of the product
	IdempotencyKey string // optional

	// Chosen on arrival, so that a second attempt can recognise the first one's row.
	id        string
	arrivedAt database.Time
}

func (p *Purchase) key() database.Pair {
	return database.Pair{First: p.BuyerID, Second: p.IdempotencyKey}
}

// decide is the rule of the sale. It checks the stock and then takes from it,
// which is right only if nobody else is doing the same: hence the lock.
func (p *Purchase) decide(s *sheet) (Receipt, error) {
	if own, committed := s.orders[p.id]; committed {
		return Receipt{Order: own}, nil
	}
	if earlier, seen := s.byKey[p.key()]; seen {
		return p.replay(earlier)
	}
	if err := s.Missing(); err != nil {
		return Receipt{}, err
	}
	if err := p.check(s.Product, s.holdings[s.holdingKey(p.BuyerID)]); err != nil {
		return Receipt{}, err
	}

	s.Move(inventory.Ordered, p.id, -p.Quantity)
	order := Order{
		ID: p.id, ProductID: p.ProductID, BuyerID: p.BuyerID, IdempotencyKey: p.IdempotencyKey, Seckill: p.Seckill,
		Quantity: p.Quantity, Amount: p.Quantity * s.Price, BuyerLimit: s.PerBuyerLimit, PlacedVersion: s.Version,
		Status: Pending, CreatedAt: p.arrivedAt, UpdatedAt: p.arrivedAt,
		ExpiresAt: database.At(p.arrivedAt.Add(time.Duration(s.HoldSeconds) * time.Second)),
	}
	s.place(order)
	return Receipt{Order: order}, nil
}

// check returns the first reason why a buyer with this holding cannot have the purchase.
func (p *Purchase) check(product inventory.Product, held holding) error {
	switch {
	case product.Price > valid.MaxMoney/p.Quantity:
		return refusal.New(refusal.InvalidRequest,
			"quantity %d at a price of %d is over the largest amount, %d", p.Quantity, product.Price, int64(valid.MaxMoney))
	case p.Seckill && held.Units > 0:
		return &refusal.Error{Code: refusal.AlreadyOrdered, Detail: "you already have a live order of this product", OrderID: held.OrderID}
	case product.NotYetOpen(p.arrivedAt.Time):
		return refusal.New(refusal.SaleNotOpen, "the sale opens at %s", product.SaleStartsAt.Format(time.RFC3339Nano))
	case product.Ended(p.arrivedAt.Time):
		return refusal.New(refusal.SaleEnded, "the sale ended at %s", product.SaleEndsAt.Format(time.RFC3339Nano))
	case product.PerBuyerLimit > 0 && held.Units+p.Quantity > product.PerBuyerLimit:
		return refusal.New(refusal.LimitReached,
			"the limit is %d for each buyer; you have %d and asked for %d", product.PerBuyerLimit, held.Units, p.Quantity)
	case product.Stock < p.Quantity:
		return refusal.New(refusal.SoldOut, "the stock is %d and you asked for %d", product.Stock, p.Quantity)
	}
	return nil
}

func (p *Purchase) replay(earlier Order) (Receipt, error) {
	if earlier.ProductID != p.ProductID || earlier.Quantity != p.Quantity || earlier.Seckill != p.Seckill {
		return Receipt{}, refusal.KeyReused()
	}
	return Receipt{Order: earlier, Replayed: true}, nil
}
