package inventory

import (
	"context"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
)

// Restock adds units to a product's stock or, with a negative quantity, takes some back.
type Restock struct {
	ProductID      string
	Quantity       int64
	Caller         string
	IdempotencyKey string
	ID             string // set by the service
}

func (r Restock) key() database.Pair {
	return database.Pair{First: r.Caller, Second: r.IdempotencyKey}
}

// Receipt is a product after a change.
type Receipt struct {
	Product  Product
	Replayed bool // the change had been made by an earlier request with the same key
}

// change is an admin's request: an edit if it has one, otherwise a restock.
type change struct {
	edit    func(*Terms)
	restock Restock
}

// sheet is what a group of changes to one product reads and writes.
type sheet struct {
	*Shelf
	byKey     map[database.Pair]Restock
	restocked []Restock
}

func (s *sheet) Decide(c change) (Receipt, error) {
	if err := s.Missing(); err != nil {
		return Receipt{}, err
	}
	if c.edit != nil {
		return s.edit(c.edit)
	}
	return s.restock(c.restock)
}

func (s *sheet) edit(edit func(*Terms)) (Receipt, error) {
	terms := s.Terms
	edit(&terms)
	if err := terms.check(); err != nil {
		return Receipt{}, err
	}
	s.Terms = terms
	s.Touch()
	return Receipt{Product: s.Product}, nil
}

func (s *sheet) restock(r Restock) (Receipt, error) {
	if earlier, seen := s.byKey[r.key()]; seen {
		if earlier.ProductID != r.ProductID || earlier.Quantity != r.Quantity {
			return Receipt{}, refusal.KeyReused()
		}
		return Receipt{Product: s.Product, Replayed: earlier.ID != r.ID}, nil
	}
	if after := s.Stock + r.Quantity; after < 0 || r.Quantity > 0 && after > valid.MaxUnits {
		return Receipt{}, refusal.New(refusal.InvalidRequest,
			"quantity %d would take the stock from %d to %d; it must stay between 0 and %d", r.Quantity, s.Stock, after, int64(valid.MaxUnits))
	}
	s.Move(Restocked, r.ID, r.Quantity)
	s.byKey[r.key()] = r
	s.restocked = append(s.restocked, r)
	return Receipt{Product: s.Product}, nil
}

type store struct{ db *database.DB }

func (st store) Read(ctx context.Context, groups []groupcommit.Group[change]) ([]*sheet, error) {
	keys := groupcommit.NewLookup[database.Pair, Restock](len(groups))
	for i, group := range groups {
		for _, c := range group.Requests {
			if c.edit == nil {
				keys.Want(i, c.restock.key())
			}
		}
	}
	var earlier []Restock
	reads := st.db.Reads()
	shelves := ReadShelves(reads, groups)
	reads.ByPair(&earlier, database.PairQuery{Select: "*", Table: "restocks", First: "caller", Second: "idempotency_key"}, keys.Keys())
	if err := reads.Flush(ctx); err != nil {
		return nil, err
	}
	byKey := keys.Deal(earlier, Restock.key)
	sheets := make([]*sheet, len(groups))
	for i := range sheets {
		sheets[i] = &sheet{Shelf: shelves()[i], byKey: byKey[i]}
	}
	return sheets, nil
}

func (store) LockRows(ctx context.Context, tx *database.Tx, sheets []*sheet) (map[string]int64, error) {
	return LockShelves(ctx, tx, sheets)
}

func (store) Write(tx *database.Tx, sheets []*sheet) {
	restocks := &database.Rows{Table: "restocks", Columns: "caller, idempotency_key, id, product_id, quantity"}
	for _, s := range sheets {
		for _, r := range s.restocked {
			restocks.Add(r.Caller, r.IdempotencyKey, r.ID, r.ProductID, r.Quantity)
		}
	}
	WriteShelves(tx, sheets)
	tx.Insert(restocks)
}
