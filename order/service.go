package order

import (
	"cmp"
	"context"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
	"github.com/seckill/seckill/inventory"
)

// Service is everything that can be done to orders.
type Service struct {
	// OnDiscrepancy, if set, is called once for each discrepancy that a job finds.
	OnDiscrepancy func(Discrepancy)

	db       *database.DB
	finder   *groupcommit.Finder[Order]
	engine   *groupcommit.Engine[request, Receipt, *sheet]
	payments Payments
}

// New returns a Service, which must be closed. With nil payments, orders can only be paid elsewhere and confirmed.
func New(config groupcommit.Config, payments Payments) *Service {
	return &Service{
		db:       config.DB,
		finder:   groupcommit.NewFinder(config, "orders", func(o Order) string { return o.ID }, NotFound),
		engine:   groupcommit.New(config, store{config.DB}, inventory.LockPrefix, inventory.Patience),
		payments: payments,
	}
}

// Close waits for the changes under way.
func (s *Service) Close() {
	s.engine.Close()
	s.finder.Close()
}

// Place makes an order, and returns once it is committed together with its stock.
func (s *Service) Place(ctx context.Context, p Purchase) (Receipt, error) {
	if err := cmp.Or(valid.ID("product_id", p.ProductID), valid.Range("quantity", p.Quantity, 1, valid.MaxUnits)); err != nil {
		return Receipt{}, err
	}
	p.id, p.arrivedAt = database.NewID()
	return s.engine.Do(ctx, p.ProductID, &p)
}

// CheckRoom refuses, at next to no cost, if too many are waiting for the product for Place to take another.
func (s *Service) CheckRoom(productID string) error { return s.engine.CheckRoom(productID) }

// Cancel closes an unpaid order and returns its stock.
func (s *Service) Cancel(ctx context.Context, o Order, by string) (Order, error) {
	receipt, err := s.take(ctx, cancel(by), o.ProductID, o.ID)
	return receipt.Order, err
}

// Confirm marks an order as paid elsewhere, under that payment's reference.
func (s *Service) Confirm(ctx context.Context, o Order, by, reference string) (Order, error) {
	if err := valid.Text("reference", reference, valid.MaxKeyBytes); err != nil {
		return Order{}, err
	}
	receipt, err := s.take(ctx, confirm(by, reference), o.ProductID, o.ID)
	return receipt.Order, err
}

// take has orders of one product take a step, from the status that they have by then.
func (s *Service) take(ctx context.Context, next step, productID string, orderIDs ...string) (Receipt, error) {
	return s.engine.Do(ctx, productID, &transition{orderIDs: orderIDs, step: next, arrivedAt: database.Now()})
}

// Get returns an order.
func (s *Service) Get(ctx context.Context, id string) (Order, error) {
	return s.finder.Find(ctx, id)
}

// Filter narrows a list of orders by each field that is not empty.
type Filter struct {
	ProductID string
	BuyerID   string
	Status    Status
}

// List returns a page of orders, oldest first.
func (s *Service) List(ctx context.Context, filter Filter, paging database.Paging) (database.Page[Order], error) {
	if filter.Status != "" && !filter.Status.known() {
		return database.Page[Order]{}, refusal.New(refusal.InvalidRequest,
			"status must be pending, paying, paid, cancelled, expired, refunding or refunded, not %q", filter.Status)
	}
	query := s.db.Gorm.WithContext(ctx)
	if filter.BuyerID != "" {
		query = s.db.Indexed(ctx, "orders", "orders_by_buyer")
	} else if filter.ProductID != "" {
		query = s.db.Indexed(ctx, "orders", "orders_by_product")
	}
	for column, value := range map[string]string{"product_id": filter.ProductID, "buyer_id": filter.BuyerID, "status": string(filter.Status)} {
		if value != "" {
			query = query.Where(column+" = ?", value)
		}
	}
	return database.PageByID(query.Select("*"), paging, "id", func(o Order) string { return o.ID })
}

func (s Status) known() bool {
	return s == Pending || s == Paying || s == Paid || !s.live()
}
