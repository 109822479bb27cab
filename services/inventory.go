package services

import (
	"context"
	"net/http"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/inventory"
)

type inventoryAPI struct{ products *inventory.Service }

func (api inventoryAPI) mount(r *router) {
	r.handle(http.MethodPost, "/v1/products", adminOnly, api.create)
	r.handle(http.MethodGet, "/v1/products", anyone, api.list)
	r.handle(http.MethodGet, "/v1/products/:id", anyone, api.get)
	r.handle(http.MethodPatch, "/v1/products/:id", adminOnly, api.edit)
	r.handle(http.MethodPost, "/v1/products/:id/restock", adminOnly, api.restock)
	r.handle(http.MethodGet, "/v1/products/:id/movements", adminOnly, api.movements)
}

func (api inventoryAPI) create(r *request) (reply, error) {
	terms := inventory.DefaultTerms()
	id, stock := r.required("id", text), r.required("stock", integer)
	terms.Name, terms.Price = r.required("name", text), r.required("price", integer)
	optionalTerms(r)(&terms)
	if err := r.check(); err != nil {
		return reply{}, err
	}
	var product inventory.Product
	err := r.queries.run(r.ctx(), func(ctx context.Context) (err error) {
		product, err = api.products.Create(ctx, id, stock, terms)
		return err
	})
	return created(viewProduct(product), false), err
}

func (api inventoryAPI) edit(r *request) (reply, error) {
	name, price, others := r.notNull("name", text), r.notNull("price", integer), optionalTerms(r)
	if err := r.check(); err != nil {
		return reply{}, err
	}
	product, err := api.products.Edit(r.ctx(), r.pathID(), func(terms *inventory.Terms) {
		name.patch(&terms.Name, "")
		price.patch(&terms.Price, 0)
		others(terms)
	})
	return ok(viewProduct(product)), err
}

// optionalTerms reads the terms that have defaults, and returns a function that applies them.
func optionalTerms(r *request) func(*inventory.Terms) {
	limit, hold := r.optional("per_buyer_limit", integer), r.optional("hold_seconds", integer)
	starts, ends := r.optional("sale_starts_at", instant), r.optional("sale_ends_at", instant)
	return func(terms *inventory.Terms) {
		defaults := inventory.DefaultTerms()
		limit.patch(&terms.PerBuyerLimit, defaults.PerBuyerLimit)
		hold.patch(&terms.HoldSeconds, defaults.HoldSeconds)
		starts.patch(&terms.SaleStartsAt, defaults.SaleStartsAt)
		ends.patch(&terms.SaleEndsAt, defaults.SaleEndsAt)
	}
}

func (api inventoryAPI) restock(r *request) (reply, error) {
	restock := inventory.Restock{
		ProductID: r.pathID(), Quantity: r.required("quantity", integer), Caller: r.caller.Subject, IdempotencyKey: r.requiredKey(),
	}
	if err := r.check(); err != nil {
		return reply{}, err
	}
	receipt, err := api.products.Restock(r.ctx(), restock)
	return reply{status: http.StatusOK, body: viewProduct(receipt.Product), replayed: receipt.Replayed}, err
}

func (api inventoryAPI) get(r *request) (reply, error) {
	if err := r.check(); err != nil {
		return reply{}, err
	}
	product, err := api.products.Get(r.ctx(), r.pathID())
	return ok(viewProduct(product)), err
}

func (api inventoryAPI) list(r *request) (reply, error) {
	return r.list(viewProduct, api.products.List)
}

func (api inventoryAPI) movements(r *request) (reply, error) {
	return r.list(viewMovement, func(ctx context.Context, paging database.Paging) (database.Page[inventory.Movement], error) {
		return api.products.Movements(ctx, r.pathID(), paging)
	})
}

type productView struct {
	ID            string    `json:"id"`
	Name          string    `json:"name"`
	Price         int64     `json:"price"`
	Stock         int64     `json:"stock"`
	PerBuyerLimit int64     `json:"per_buyer_limit"`
	HoldSeconds   int64     `json:"hold_seconds"`
	SaleStartsAt  time.Time `json:"sale_starts_at,omitzero"`
	SaleEndsAt    time.Time `json:"sale_ends_at,omitzero"`
	CreatedAt     time.Time `json:"created_at"`
}

func viewProduct(p inventory.Product) productView {
	return productView{
		ID: p.ID, Name: p.Name, Price: p.Price, Stock: p.Stock, PerBuyerLimit: p.PerBuyerLimit, HoldSeconds: p.HoldSeconds,
		SaleStartsAt: p.SaleStartsAt.Time, SaleEndsAt: p.SaleEndsAt.Time, CreatedAt: p.CreatedAt.Time,
	}
}

type movementView struct {
	Kind       inventory.Kind `json:"kind"`
	Reference  string         `json:"reference"`
	Quantity   int64          `json:"quantity"`
	StockAfter int64          `json:"stock_after"`
	Version    int64          `json:"version"`
	LockToken  int64          `json:"lock_token,string"` // too large for a JavaScript number
	Instance   string         `json:"instance"`
	CreatedAt  time.Time      `json:"created_at"`
}

func viewMovement(m inventory.Movement) movementView {
	return movementView{
		Kind: m.Kind, Reference: m.Reference, Quantity: m.Quantity, StockAfter: m.StockAfter, Version: m.Version,
		LockToken: m.LockToken, Instance: m.Instance, CreatedAt: m.CreatedAt.Time,
	}
}
