package services

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/token"
	"github.com/seckill/seckill/order"
)

type orderAPI struct {
	orders    *order.Service
	unitsSold prometheus.Counter
}

func (api orderAPI) mount(r *router) {
	r.handle(http.MethodPost, "/v1/orders", signedIn, api.order)
	r.handle(http.MethodPost, "/v1/seckill/:id", signedIn, api.seckill, api.hasRoom)
	r.handle(http.MethodGet, "/v1/orders", signedIn, api.list)
	r.handle(http.MethodGet, "/v1/orders/:id", signedIn, api.get)
	r.handle(http.MethodPost, "/v1/orders/:id/pay", signedIn, api.act(api.orders.Pay))
	r.handle(http.MethodPost, "/v1/orders/:id/cancel", signedIn, api.act(api.orders.Cancel))
	r.handle(http.MethodPost, "/v1/orders/:id/confirm", adminOnly, api.confirm)
	r.handle(http.MethodPost, "/v1/orders/:id/refund", adminOnly, api.act(api.orders.Refund))
	r.handle(http.MethodGet, "/v1/reports", adminOnly, api.reports)
	r.handle(http.MethodGet, "/v1/discrepancies", adminOnly, api.discrepancies)
}

func (api orderAPI) order(r *request) (reply, error) {
	return api.place(r, order.Purchase{ProductID: r.required("product_id", text), Quantity: r.required("quantity", integer)})
}

func (api orderAPI) seckill(r *request) (reply, error) {
	return api.place(r, order.Purchase{ProductID: r.pathID(), Quantity: 1, Seckill: true})
}

func (api orderAPI) hasRoom(r *request) error { return api.orders.CheckRoom(r.pathID()) }

func (api orderAPI) place(r *request, purchase order.Purchase) (reply, error) {
	r.routine = true
	purchase.BuyerID, purchase.IdempotencyKey = r.caller.Subject, r.optionalKey()
	if err := r.check(); err != nil {
		return reply{}, err
	}
	receipt, err := api.orders.Place(r.ctx(), purchase)
	if err != nil {
		return reply{}, err
	}
	if !receipt.Replayed {
		api.unitsSold.Add(float64(purchase.Quantity))
	}
	return created(viewOrder(receipt.Order), receipt.Replayed), nil
}

// action is something that a caller does to an order.
type action func(ctx context.Context, o order.Order, by string) (order.Order, error)

// act applies an action to the order in the path, if the caller may see that order.
func (api orderAPI) act(do action) handler {
	return func(r *request) (reply, error) {
		if err := r.check(); err != nil {
			return reply{}, err
		}
		o, err := api.orders.Get(r.ctx(), r.pathID())
		if err != nil {
			return reply{}, err
		}
		if !r.caller.ActsFor(o.BuyerID) {
			return reply{}, order.NotFound(o.ID)
		}
		o, err = do(r.ctx(), o, r.caller.Subject)
		return ok(viewOrder(o)), err
	}
}

func (api orderAPI) get(r *request) (reply, error) {
	return api.act(func(_ context.Context, o order.Order, _ string) (order.Order, error) { return o, nil })(r)
}

func (api orderAPI) confirm(r *request) (reply, error) {
	reference := r.required("reference", text)
	return api.act(func(ctx context.Context, o order.Order, by string) (order.Order, error) {
		return api.orders.Confirm(ctx, o, by, reference)
	})(r)
}

func (api orderAPI) list(r *request) (reply, error) {
	filter := order.Filter{ProductID: r.parameter("product_id"), BuyerID: r.parameter("buyer_id"), Status: order.Status(r.parameter("status"))}
	if r.caller.Role != token.Admin {
		filter.BuyerID = cmp.Or(filter.BuyerID, r.caller.Subject)
	}
	if !r.caller.ActsFor(filter.BuyerID) {
		return reply{}, refusal.New(refusal.Forbidden, "only an admin can give a buyer_id other than their own")
	}
	return r.list(viewOrder, func(ctx context.Context, paging database.Paging) (database.Page[order.Order], error) {
		return api.orders.List(ctx, filter, paging)
	})
}

func (api orderAPI) reports(r *request) (reply, error) {
	productID, since := r.parameter("product_id"), r.timeParameter("since")
	return r.list(viewReport, func(ctx context.Context, paging database.Paging) (database.Page[order.SalesReport], error) {
		return api.orders.SalesReports(ctx, productID, since, paging)
	})
}

func (api orderAPI) discrepancies(r *request) (reply, error) {
	return r.list(viewDiscrepancy, api.orders.Discrepancies)
}

type orderView struct {
	ID        string       `json:"id"`
	ProductID string       `json:"product_id"`
	BuyerID   string       `json:"buyer_id"`
	Quantity  int64        `json:"quantity"`
	Amount    int64        `json:"amount"`
	Status    order.Status `json:"status"`
	CreatedAt time.Time    `json:"created_at"`
	ExpiresAt time.Time    `json:"expires_at"`
	PaidAt    time.Time    `json:"paid_at,omitzero"`
	PaidBy    string       `json:"paid_by,omitzero"`
	ChargeID  string       `json:"charge_id,omitzero"`
	Reference string       `json:"reference,omitzero"`
	ClosedAt  time.Time    `json:"closed_at,omitzero"`
	ClosedBy  string       `json:"closed_by,omitzero"`
	RefundID  string       `json:"refund_id,omitzero"`
}

func viewOrder(o order.Order) *orderView {
	return &orderView{
		ID: o.ID, ProductID: o.ProductID, BuyerID: o.BuyerID, Quantity: o.Quantity, Amount: o.Amount, Status: o.Status,
		CreatedAt: o.CreatedAt.Time, ExpiresAt: o.ExpiresAt.Time,
		PaidAt: o.PaidAt.Time, PaidBy: o.PaidBy, ChargeID: o.ChargeID, Reference: o.PaymentReference,
		ClosedAt: o.ClosedAt.Time, ClosedBy: o.ClosedBy, RefundID: o.RefundID,
	}
}

type reportView struct {
	ProductID string    `json:"product_id"`
	StartsAt  time.Time `json:"starts_at"`
	EndsAt    time.Time `json:"ends_at"`
	Orders    int64     `json:"orders"`
	Units     int64     `json:"units"`
	Paid      int64     `json:"paid"`
	Cancelled int64     `json:"cancelled"`
	Expired   int64     `json:"expired"`
	Refunded  int64     `json:"refunded"`
	Revenue   int64     `json:"revenue"`
}

func viewReport(r order.SalesReport) reportView {
	return reportView{
		ProductID: r.ProductID, StartsAt: r.StartsAt.Time, EndsAt: r.EndsAt.Time, Orders: r.Orders, Units: r.Units,
		Paid: r.Paid, Cancelled: r.Cancelled, Expired: r.Expired, Refunded: r.Refunded, Revenue: r.Revenue,
	}
}

type discrepancyView struct {
	OrderID  string    `json:"order_id"`
	Expected int64     `json:"expected"`
	Charged  int64     `json:"charged"`
	FoundAt  time.Time `json:"found_at"`
}

func viewDiscrepancy(d order.Discrepancy) discrepancyView {
	return discrepancyView{OrderID: d.OrderID, Expected: d.Expected, Charged: d.Charged, FoundAt: d.FoundAt.Time}
}
