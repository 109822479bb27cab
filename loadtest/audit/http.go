package audit

import (
	"context"
	"time"

	"github.com/seckill/seckill/loadtest/traffic"
)

// OverHTTP reads the outcome of a load from the shop's own lists, where its database is out of reach.
func OverHTTP(ctx context.Context, shop traffic.Shop, load traffic.Load) (Outcome, error) {
	if load.Scenario == traffic.Transfers {
		return accountOverHTTP(ctx, shop, load)
	}
	return productOverHTTP(ctx, shop, load)
}

func productOverHTTP(ctx context.Context, shop traffic.Shop, load traffic.Load) (o Outcome, err error) {
	type order struct {
		ID       string    `json:"id"`
		Buyer    string    `json:"buyer_id"`
		Quantity int64     `json:"quantity"`
		Status   string    `json:"status"`
		ClosedAt time.Time `json:"closed_at"`
	}
	orders, err := shop.List[order](ctx, shop.Orders[0]+"/v1/orders?product_id="+load.Subject)
	if err != nil {
		return o, err
	}
	for _, order := range orders {
		o.Records = append(o.Records, Record{order.ID, order.Buyer, order.Quantity, order.Status, order.ClosedAt})
	}

	type movement struct {
		Kind     string `json:"kind"`
		Quantity int64  `json:"quantity"`
	}
	movements, err := shop.List[movement](ctx, shop.Inventories[0]+"/v1/products/"+load.Subject+"/movements")
	if err != nil {
		return o, err
	}
	for _, m := range movements {
		if m.Kind == "restock" {
			o.Restocked += m.Quantity
		}
	}
	o.Initial = load.Stock
	o.Left, err = shop.Stock(ctx, load.Subject)
	return o, err
}

func accountOverHTTP(ctx context.Context, shop traffic.Shop, load traffic.Load) (o Outcome, err error) {
	type entry struct {
		Transfer string `json:"transfer_id"`
		Amount   int64  `json:"amount"`
	}
	entries, err := shop.List[entry](ctx, shop.Payments[0]+"/v1/accounts/"+load.Subject+"/entries")
	if err != nil {
		return o, err
	}
	for _, e := range entries {
		if e.Amount < 0 {
			o.Records = append(o.Records, Record{ID: e.Transfer, Owner: load.Subject, Quantity: -e.Amount})
		}
	}
	o.Initial = load.Stock
	o.Left, err = shop.Balance(ctx, load.Subject)
	return o, err
}
