package inventory

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
)

// Patience is how long a request may wait for a product's lock.
const Patience = 10 * time.Second

// Service is what an admin can do to products, and anyone can read of them.
type Service struct {
	db      *database.DB
	finder  *groupcommit.Finder[Product]
	changes *groupcommit.Engine[change, Receipt, *sheet]
}

// New returns a Service, which must be closed.
func New(config groupcommit.Config) *Service {
	return &Service{
		db:      config.DB,
		finder:  groupcommit.NewFinder(config, "products", func(p Product) string { return p.ID }, noSuchProduct),
		changes: groupcommit.New(config, store{config.DB}, LockPrefix, Patience),
	}
}

// Close waits for the changes under way.
func (s *Service) Close() {
	s.changes.Close()
	s.finder.Close()
}

// Create puts a new product on sale.
func (s *Service) Create(ctx context.Context, id string, stock int64, terms Terms) (Product, error) {
	if err := cmp.Or(valid.ID("id", id), valid.Range("stock", stock, 0, valid.MaxUnits), terms.check()); err != nil {
		return Product{}, err
	}
	product := Product{ID: id, Terms: terms, Stock: stock, InitialStock: stock}
	product.Serial, product.CreatedAt = database.NewID()
	rows := productRows()
	product.addTo(rows)

	switch err := s.db.Insert(ctx, rows); {
	case database.IsDuplicate(err):
		return Product{}, refusal.New(refusal.AlreadyExists, "there is already a product with the id %q", id)
	case errors.Is(err, database.ErrInDoubt):
		return Product{}, refusal.Because(err, refusal.OutcomeUnknown, "the database did not confirm; get the product to see whether it was created")
	default:
		return product, err
	}
}

// Get returns a product.
func (s *Service) Get(ctx context.Context, id string) (Product, error) {
	return s.finder.Find(ctx, id)
}

// List returns a page of the products, oldest first.
func (s *Service) List(ctx context.Context, paging database.Paging) (database.Page[Product], error) {
	return database.PageByID(s.db.Gorm.WithContext(ctx), paging, "serial", func(p Product) string { return p.Serial })
}

// Movements returns a page of the changes to a product's stock, oldest first.
func (s *Service) Movements(ctx context.Context, productID string, paging database.Paging) (database.Page[Movement], error) {
	if _, err := s.Get(ctx, productID); err != nil {
		return database.Page[Movement]{}, err
	}
	query := s.db.Gorm.WithContext(ctx).Where("product_id = ?", productID)
	return database.PageByNumber(query, paging, "version", func(m Movement) int64 { return m.Version })
}

// Edit changes a product's terms. It may call edit more than once, each time on the terms as they then are.
func (s *Service) Edit(ctx context.Context, id string, edit func(*Terms)) (Product, error) {
	if err := valid.ID("the product's id", id); err != nil {
		return Product{}, err
	}
	receipt, err := s.changes.Do(ctx, id, change{edit: edit})
	return receipt.Product, err
}

// Restock changes a product's stock, once for each key of a caller.
func (s *Service) Restock(ctx context.Context, r Restock) (Receipt, error) {
	if r.Quantity == 0 {
		return Receipt{}, refusal.New(refusal.InvalidRequest, "quantity must not be 0")
	}
	if err := cmp.Or(
		valid.ID("the product's id", r.ProductID), valid.Range("quantity", r.Quantity, -valid.MaxUnits, valid.MaxUnits), valid.Key(r.IdempotencyKey),
	); err != nil {
		return Receipt{}, err
	}
	r.ID, _ = database.NewID()
	return s.changes.Do(ctx, r.ProductID, change{restock: r})
}
