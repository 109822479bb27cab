package order

import (
	"cmp"
	"context"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/inventory"
)

// store reads and writes sheets, in a few statements however many there are.
type store struct{ db *database.DB }

// Read reads the products, then the holdings, then the orders. Without the lock,
// commits can fall between the reads. In this order, whoever is refused for
// what an order took also sees that order, and gets it if it is their own.
func (st store) Read(ctx context.Context, groups []groupcommit.Group[request]) ([]*sheet, error) {
	reads := st.db.Reads()
	shelves := inventory.ReadShelves(reads, groups)

	// Where there is no limit, a buyer may have any number of orders, and adding them up each
	// time would cost ever more. So a plain order is worth a round trip to learn whether there is one.
	var err error
	wanted := wantedBy(groups, func(group int) bool {
		err = cmp.Or(err, reads.Flush(ctx))
		return shelves()[group].PerBuyerLimit > 0
	})

	var (
		holdings      []holding
		keyed, orders []Order
	)
	reads.ByPair(&holdings, database.PairQuery{
		Select: "buyer_id, product_id, SUM(quantity) AS units, MAX(id) AS order_id",
		Table:  "orders", Index: "orders_by_buyer", First: "buyer_id", Second: "product_id",
		Rest: "AND status IN ('pending', 'paying', 'paid') GROUP BY buyer_id, product_id",
	}, wanted.holdings.Keys())
	reads.ByPair(&keyed, database.PairQuery{
		Select: "*", Table: "orders", Index: "orders_by_key", First: "buyer_id", Second: "idempotency_key",
	}, wanted.byKey.Keys())
	reads.ByID(&orders, "orders", wanted.orders.Keys())
	if err := cmp.Or(err, reads.Flush(ctx)); err != nil {
		return nil, err
	}

	holdingsOf := wanted.holdings.Deal(holdings, holding.key)
	byKeyOf := wanted.byKey.Deal(keyed, Order.key)
	ordersOf := wanted.orders.Deal(orders, func(o Order) string { return o.ID })
	sheets := make([]*sheet, len(groups))
	for i := range sheets {
		sheets[i] = &sheet{Shelf: shelves()[i], holdings: holdingsOf[i], byKey: byKeyOf[i], orders: ordersOf[i]}
	}
	return sheets, nil
}

type lookups struct {
	holdings *groupcommit.Lookup[database.Pair, holding]
	byKey    *groupcommit.Lookup[database.Pair, Order]
	orders   *groupcommit.Lookup[string, Order]
}

// wantedBy works out which rows the decisions depend on.
func wantedBy(groups []groupcommit.Group[request], hasLimit func(group int) bool) lookups {
	wanted := lookups{
		holdings: groupcommit.NewLookup[database.Pair, holding](len(groups)),
		byKey:    groupcommit.NewLookup[database.Pair, Order](len(groups)),
		orders:   groupcommit.NewLookup[string, Order](len(groups)),
	}
	for i, group := range groups {
		for _, r := range group.Requests {
			switch r := r.(type) {
			case *Purchase:
				if r.Seckill || hasLimit(i) {
					wanted.holdings.Want(i, database.Pair{First: r.BuyerID, Second: r.ProductID})
				}
				if r.IdempotencyKey != "" {
					wanted.byKey.Want(i, r.key())
				}
				if group.InDoubt {
					wanted.orders.Want(i, r.id)
				}
			case *transition:
				for _, id := range r.orderIDs {
					wanted.orders.Want(i, id)
				}
			}
		}
	}
	return wanted
}

func (store) LockRows(ctx context.Context, tx *database.Tx, sheets []*sheet) (map[string]int64, error) {
	return inventory.LockShelves(ctx, tx, sheets)
}

// Write stores the stock and the orders in one transaction, so they cannot drift apart.
func (store) Write(tx *database.Tx, sheets []*sheet) {
	placed := &database.Rows{Table: "orders", Columns: placedColumns}
	updated := &database.Rows{Table: "orders", Columns: placedColumns + ", " + laterColumns}
	for _, s := range sheets {
		for i := range s.placed {
			placed.Add(s.placed[i].placedValues()...)
		}
		for i := range s.updated {
			updated.Add(append(s.updated[i].placedValues(), s.updated[i].laterValues()...)...)
		}
	}
	inventory.WriteShelves(tx, sheets)
	tx.Insert(placed)
	tx.Overwrite(updated, "status, updated_at, "+laterColumns)
}

const (
	placedColumns = "id, product_id, buyer_id, idempotency_key, seckill, quantity, amount, buyer_limit, placed_version, " +
		"status, created_at, expires_at, updated_at"
	laterColumns = "payment_attempt, paid_at, paid_by, charge_id, payment_reference, closed_at, closed_by, refund_id"
)

func (o *Order) placedValues() []any {
	return []any{
		o.ID, o.ProductID, o.BuyerID, database.OrNull(o.IdempotencyKey), o.Seckill, o.Quantity, o.Amount, o.BuyerLimit, o.PlacedVersion,
		string(o.Status), o.CreatedAt, o.ExpiresAt, o.UpdatedAt,
	}
}

func (o *Order) laterValues() []any {
	return []any{
		o.PaymentAttempt, o.PaidAt, database.OrNull(o.PaidBy), database.OrNull(o.ChargeID), database.OrNull(o.PaymentReference),
		o.ClosedAt, database.OrNull(o.ClosedBy), database.OrNull(o.RefundID),
	}
}
