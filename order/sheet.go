package order

import (
	"cmp"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/inventory"
)

// request is a *Purchase or a *transition.
type request interface {
	decide(*sheet) (Receipt, error)
}

// holding sums up one buyer's live orders of one product.
type holding struct {
	BuyerID, ProductID string
	Units              int64
	OrderID            string // one of those orders
}

func (h holding) key() database.Pair {
	return database.Pair{First: h.BuyerID, Second: h.ProductID}
}

// sheet is what one group knows of a product and of the orders that its requests concern.
type sheet struct {
	*inventory.Shelf
	orders   map[string]Order
	byKey    map[database.Pair]Order
	holdings map[database.Pair]holding

	placed  []Order
	updated []Order // an order is here once for each step that it took
}

func (s *sheet) Decide(r request) (Receipt, error) { return r.decide(s) }

func (s *sheet) holdingKey(buyerID string) database.Pair {
	return database.Pair{First: buyerID, Second: s.ID}
}

func (s *sheet) place(o Order) {
	s.placed = append(s.placed, o)
	s.rememberKey(o)
	held := s.holdings[s.holdingKey(o.BuyerID)]
	held.Units += o.Quantity
	held.OrderID = cmp.Or(held.OrderID, o.ID)
	s.holdings[s.holdingKey(o.BuyerID)] = held
}

func (s *sheet) update(o Order) {
	s.updated = append(s.updated, o)
	s.orders[o.ID] = o
	s.rememberKey(o)
}

func (s *sheet) rememberKey(o Order) {
	if o.IdempotencyKey != "" {
		s.byKey[o.key()] = o
	}
}

// release frees the part of the buyer's limit that an order took.
func (s *sheet) release(o Order) {
	key := s.holdingKey(o.BuyerID)
	held := s.holdings[key]
	if held.Units -= o.Quantity; held.Units > 0 {
		s.holdings[key] = held
	} else {
		delete(s.holdings, key) // also when the holding was not read, since no purchase needs it
	}
}
