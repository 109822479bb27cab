package audit

import "context"

// holdingsQuery lists what each buyer took and gave back, in the order of the
// product's versions. A buyer with one order that is within its limit cannot have
// broken the rule, and leaving them out spares the sort nearly all its rows. The LEFT
// keeps MariaDB from starting at the orders and counting each buyer's afresh.
const holdingsQuery = `
	SELECT o.product_id, o.buyer_id, o.placed_version, o.quantity, o.buyer_limit, o.seckill, o.id
	FROM (SELECT buyer_id, product_id FROM orders GROUP BY buyer_id, product_id HAVING COUNT(*) > 1) repeated
	LEFT JOIN orders o ON o.buyer_id = repeated.buyer_id AND o.product_id = repeated.product_id
	UNION
	SELECT product_id, buyer_id, placed_version, quantity, buyer_limit, seckill, id
	FROM orders WHERE buyer_limit > 0 AND quantity > buyer_limit
	UNION ALL
	SELECT o.product_id, o.buyer_id, m.version, -o.quantity, 0, 0, o.id
	FROM movements m JOIN orders o ON o.id = m.reference
	WHERE m.kind IN ('cancel', 'expire', 'refund')
	ORDER BY 1, 2, 3`

// checkLimits replays each buyer's orders. Today's limit and today's live orders
// would not do: the limit can be edited, and an order that broke it can be cancelled.
func (s Stores) checkLimits(ctx context.Context, found *findings) error {
	type holder struct{ product, buyer string }
	var (
		row, previous                  holder
		version, quantity, limit, held int64
		seckill                        bool
		order                          string
	)
	columns := []any{&row.product, &row.buyer, &version, &quantity, &limit, &seckill, &order}
	return eachRow(ctx, s.Shop, holdingsQuery, nil, columns, func() error {
		if row != previous {
			previous, held = row, 0
		}
		held += quantity
		switch {
		case limit > 0 && held > limit:
			found.add("order %s gave buyer %q %d units of product %q, whose limit was %d", order, row.buyer, held, row.product, limit)
		case seckill && held > quantity:
			found.add("seckill order %s went to buyer %q, who had a live order of product %q", order, row.buyer, row.product)
		}
		return nil
	})
}
