package main

import (
	"context"
	"strconv"
	"time"

	"github.com/seckill/seckill/internal/database"
)

const (
	price   = 100
	plenty  = 1_000_000_000
	holdFor = 15 * time.Minute
)

func productID(n int) string { return "p" + strconv.Itoa(n) }

func (t *trial) seedProducts(ctx context.Context, count, stock int) error {
	products := &database.Rows{
		Table: "products", Columns: "id, serial, name, price, initial_stock, stock, per_buyer_limit, hold_seconds, version, created_at",
	}
	for n := range count {
		serial, now := database.NewID()
		products.Add(productID(n), serial, "A product", price, stock, stock, 1, int(holdFor.Seconds()), 0, now)
	}
	return t.db.Insert(ctx, products)
}

// seedOrders sells out the first product, one unit to each of the first buyers, and returns the orders' ids.
func (t *trial) seedOrders(ctx context.Context, count int, expiresAt time.Time) ([]string, error) {
	if err := t.seedProducts(ctx, 1, 0); err != nil {
		return nil, err
	}
	orders := &database.Rows{Table: "orders", Columns: orderColumns}
	ids := make([]string, count)
	for n := range ids {
		o := newOrder(productID(0), buyerID(n))
		o.ExpiresAt, ids[n] = expiresAt, o.ID
		orders.Add(o.values()...)
	}
	return ids, t.db.Insert(ctx, orders)
}

// seedAccounts gives each of the first buyers plenty of money, from outside the ledger.
func (t *trial) seedAccounts(ctx context.Context, count int) error {
	accounts := &database.Rows{Table: "accounts", Columns: "id, balance, version, created_at"}
	for n := range count {
		accounts.Add(buyerID(n), plenty, 0, 0)
	}
	return t.db.Insert(ctx, accounts)
}
