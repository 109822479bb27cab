package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/seckill/seckill/bench/compare"
	"github.com/seckill/seckill/internal/fleet"
)

// sale is a new buyer for each request.
type sale struct {
	products int
	skewed   bool // by Zipf's law; otherwise all are as popular
	soldOut  bool
	keyed    bool
}

func (s sale) run(ctx context.Context, t *trial) (sample compare.Sample, err error) {
	stock, load := plenty, traffic{status: http.StatusCreated, limit: buyerCount}
	if s.soldOut {
		stock, load = 0, traffic{status: http.StatusConflict}
	}
	paths := s.paths()
	load.next = func(n int) request {
		r := request{method: http.MethodPost, path: paths[n%len(paths)], token: t.buyers[n%buyerCount]}
		if s.keyed {
			r.key = "key-" + strconv.Itoa(n)
		}
		return r
	}
	if err := errors.Join(t.seedProducts(ctx, s.products, stock), t.seedCache(ctx, s.products, stock)); err != nil {
		return sample, err
	}
	addresses, err := t.start(ctx, fleet.Order)
	if err != nil {
		return sample, err
	}
	sample, sold, err := t.send(ctx, addresses, load)
	if err != nil {
		return sample, err
	}
	if s.soldOut {
		sold = 0
	}
	if err := t.expect(ctx, sold, "SELECT COUNT(DISTINCT buyer_id) FROM orders"); err != nil {
		return sample, err
	}
	if t.rival == luaDecrement {
		return sample, t.expectCached(ctx, s.products, s.products*stock-sold)
	}
	return sample, t.expect(ctx, 0,
		"SELECT COUNT(*) FROM products WHERE initial_stock - stock <> (SELECT COUNT(*) FROM orders WHERE product_id = products.id)")
}

// paths is the same sequence of products for every contender.
func (s sale) paths() []string {
	random := rand.New(rand.NewPCG(1, 2))
	zipf := rand.NewZipf(random, 1.1, 1, uint64(s.products-1))
	paths := make([]string, 1<<16)
	for i := range paths {
		n := random.IntN(s.products)
		if s.skewed {
			n = int(zipf.Uint64())
		}
		paths[i] = "/v1/seckill/" + productID(n)
	}
	return paths
}

// transfers move money between one account and a thousand others.
type transfers struct{ fromOne bool }

func (l transfers) run(ctx context.Context, t *trial) (sample compare.Sample, err error) {
	const others = 1000
	if err := t.seedAccounts(ctx, others+1); err != nil {
		return sample, err
	}
	addresses, err := t.start(ctx, fleet.Payment)
	if err != nil {
		return sample, err
	}
	sample, made, err := t.send(ctx, addresses, traffic{status: http.StatusCreated, next: func(n int) request {
		from, to := n%others, others
		bearer := t.buyers[from]
		if l.fromOne { // a pay-out, at a rate that only an admin is allowed
			from, to, bearer = to, from, t.admin
		}
		return request{
			method: http.MethodPost, path: "/v1/transfers", token: bearer, key: "key-" + strconv.Itoa(n),
			body: `{"from":"` + buyerID(from) + `","to":"` + buyerID(to) + `","amount":1}`,
		}
	}})
	return sample, errors.Join(err,
		t.expect(ctx, made, "SELECT COUNT(*) FROM transfers"),
		t.expect(ctx, made, "SELECT SUM(amount) FROM entries WHERE amount > 0"),
		t.expect(ctx, 0, fmt.Sprintf("SELECT COUNT(*) FROM accounts WHERE id LIKE 'buyer%%' AND "+
			"balance <> %d + (SELECT COALESCE(SUM(amount), 0) FROM entries WHERE account_id = accounts.id)", plenty)),
	)
}

const seededOrders = 40_000

// orderAction has each buyer of one product pay for, or cancel, their order.
type orderAction string

func (action orderAction) run(ctx context.Context, t *trial) (sample compare.Sample, err error) {
	ids, err := t.seedOrders(ctx, seededOrders, time.Now().Add(holdFor))
	if err = errors.Join(err, t.seedAccounts(ctx, seededOrders)); err != nil {
		return sample, err
	}
	addresses, err := t.start(ctx, fleet.Order, fleet.Payment)
	if err != nil {
		return sample, err
	}
	sample, done, err := t.send(ctx, addresses, traffic{status: http.StatusOK, limit: len(ids), next: func(n int) request {
		return request{method: http.MethodPost, path: "/v1/orders/" + ids[n] + "/" + string(action), token: t.buyers[n]}
	}})
	return sample, errors.Join(err,
		t.expect(ctx, done, "SELECT COUNT(*) FROM orders WHERE status IN ('paid', 'cancelled')"),
		t.expect(ctx, done, "SELECT stock + (SELECT COUNT(*) FROM transfers) FROM products"),
	)
}

// reading gets one path over and over.
type reading struct {
	path      string
	inventory bool // otherwise the order service has it
}

func (r reading) run(ctx context.Context, t *trial) (sample compare.Sample, err error) {
	service, orders := fleet.Order, seededOrders
	if r.inventory {
		service, orders = fleet.Inventory, 0
	}
	if _, err := t.seedOrders(ctx, orders, time.Now().Add(holdFor)); err != nil {
		return sample, err
	}
	addresses, err := t.start(ctx, service)
	if err != nil {
		return sample, err
	}
	sample, _, err = t.send(ctx, addresses, traffic{status: http.StatusOK, next: func(int) request {
		return request{method: http.MethodGet, path: r.path, token: t.admin}
	}})
	return sample, err
}

// expiry starts the instances on a backlog of lapsed orders. Its latency is how long until all their stock is back.
type expiry struct{}

func (expiry) run(ctx context.Context, t *trial) (sample compare.Sample, err error) {
	const lapsed = 100_000
	if _, err := t.seedOrders(ctx, lapsed, time.Now()); err != nil {
		return sample, err
	}
	if _, err := t.start(ctx, fleet.Order); err != nil {
		return sample, err
	}
	began := time.Now()
	for {
		err := t.expect(ctx, lapsed, "SELECT stock FROM products")
		if took := time.Since(began); err == nil || took > time.Minute || ctx.Err() != nil {
			return compare.Sample{Rate: lapsed / took.Seconds(), P50: took, P99: took, Max: took},
				errors.Join(err, t.expect(ctx, lapsed, "SELECT COUNT(*) FROM orders WHERE status = 'expired'"))
		}
		time.Sleep(20 * time.Millisecond)
	}
}
