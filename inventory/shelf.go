package inventory

import (
	"context"
	"sync"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/groupcommit"
)

// LockPrefix and a product's id name the lock that every writer of the product takes.
const LockPrefix = "product/"

// Shelf is a product as one holder of its lock read it, with the changes that the holder means to write.
type Shelf struct {
	Product

	exists      bool
	readVersion int64
	readAt      database.Time
	holder      groupcommit.Holder
	movements   []Movement
}

// NewShelf returns a shelf that holds the product as it was just read.
func NewShelf(product Product) *Shelf {
	return &Shelf{Product: product, exists: true, readVersion: product.Version}
}

// Missing returns a refusal if there is no such product.
func (s *Shelf) Missing() error {
	if !s.exists {
		return noSuchProduct(s.ID)
	}
	return nil
}

// Move changes the stock and records why.
func (s *Shelf) Move(kind Kind, reference string, quantity int64) {
	s.Stock += quantity
	s.Touch()
	s.movements = append(s.movements, Movement{
		Version: s.Version, Kind: kind, Reference: reference, Quantity: quantity, StockAfter: s.Stock,
	})
}

// Touch raises the version for a change that moves no stock, so that the fence guards it too.
func (s *Shelf) Touch() { s.Version++ }

// Changed reports whether there is anything to write.
func (s *Shelf) Changed() bool { return s.Version != s.readVersion }

// ReadVersion is the version that the product had when it was read.
func (s *Shelf) ReadVersion() int64 { return s.readVersion }

// ReadShelves adds a query for the product of each group. It is a plain read: what makes it safe
// to act on is the lock. Once the reads have been flushed, the function that it returns has the shelves.
func ReadShelves[Request any](reads *database.Reads, groups []groupcommit.Group[Request]) func() []*Shelf {
	ids := make([]string, len(groups))
	for i, group := range groups {
		ids[i] = group.Key
	}
	var products []Product
	reads.ByID(&products, "products", ids)

	return sync.OnceValue(func() []*Shelf {
		byID := make(map[string]*Product, len(products))
		for i := range products {
			byID[products[i].ID] = &products[i]
		}
		now := database.Now()
		shelves := make([]*Shelf, len(groups))
		for i, group := range groups {
			if product := byID[group.Key]; product != nil {
				shelves[i] = NewShelf(*product)
			} else {
				shelves[i] = &Shelf{ID: group.Key}
			}
			shelves[i].readAt, shelves[i].holder = now, group.Holder
		}
		return shelves
	})
}

// Shelved is a Shelf, or a sheet that embeds one.
type Shelved interface{ shelf() *Shelf }

func (s *Shelf) shelf() *Shelf { return s }

// LockShelves locks the products' rows and returns their versions. It skips a
// row that is locked already, so that one stuck product does not stop all sales.
func LockShelves[S Shelved](ctx context.Context, tx *database.Tx, sheets []S) (map[string]int64, error) {
	ids := make([]string, len(sheets))
	for i, sheet := range sheets {
		ids[i] = sheet.shelf().ID
	}
	return tx.LockRows(ctx, "products", ids, database.SkipLocked)
}

// WriteShelves stores the products and their movements. It stores the stock that was
// computed from the read, which is exactly why two unguarded writers oversell.
func WriteShelves[S Shelved](tx *database.Tx, sheets []S) {
	products := productRows()
	movements := &database.Rows{
		Table:   "movements",
		Columns: "product_id, version, reference, kind, quantity, stock_after, lock_token, instance, read_at, created_at",
	}
	now := database.Now()
	for _, sheet := range sheets {
		s := sheet.shelf()
		if s.Changed() {
			s.addTo(products)
		}
		for _, m := range s.movements {
			movements.Add(s.ID, m.Version, m.Reference, string(m.Kind), m.Quantity, m.StockAfter,
				s.holder.LockToken, s.holder.Instance, s.readAt, now)
		}
	}
	tx.Overwrite(products, "stock, version, name, price, per_buyer_limit, hold_seconds, sale_starts_at, sale_ends_at")
	tx.Insert(movements)
}

func productRows() *database.Rows {
	return &database.Rows{
		Table:   "products",
		Columns: "id, serial, name, price, initial_stock, stock, per_buyer_limit, hold_seconds, sale_starts_at, sale_ends_at, version, created_at",
	}
}

func (p Product) addTo(rows *database.Rows) {
	rows.Add(p.ID, p.Serial, p.Name, p.Price, p.InitialStock, p.Stock, p.PerBuyerLimit, p.HoldSeconds,
		p.SaleStartsAt, p.SaleEndsAt, p.Version, p.CreatedAt)
}
