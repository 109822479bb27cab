package services

import (
	"context"
	"net/http"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/payment"
)

type paymentAPI struct{ ledger *payment.Service }

func (api paymentAPI) mount(r *router) {
	r.handle(http.MethodPost, "/v1/accounts", adminOnly, api.open)
	r.handle(http.MethodPost, "/v1/accounts/:id/deposits", adminOnly, api.deposit)
	r.handle(http.MethodGet, "/v1/accounts/:id", signedIn, api.account)
	r.handle(http.MethodGet, "/v1/accounts/:id/entries", signedIn, api.entries)
	r.handle(http.MethodPost, "/v1/transfers", signedIn, api.transfer)
	r.handle(http.MethodPost, "/v1/charges", orderServiceOnly, api.charge)
	r.handle(http.MethodPost, "/v1/charges/:id/refund", orderServiceOnly, api.refund)
	r.handle(http.MethodGet, "/v1/charges", orderServiceOnly, api.charges)
}

// ownAccount refuses, as if it did not exist, an account that is not the caller's to use.
func ownAccount(r *request, id string) string {
	if !r.caller.ActsFor(id) {
		r.fail(payment.NoSuchAccount(id))
	}
	return id
}

func transferKey(r *request) payment.Key {
	return payment.Key{Caller: r.caller.Subject, Value: r.requiredKey()}
}

// transferred checks the request, and answers it with the transfer that move makes. The ledger is its log.
func transferred(r *request, move func() (payment.Receipt, error)) (reply, error) {
	r.routine = true
	if err := r.check(); err != nil {
		return reply{}, err
	}
	receipt, err := move()
	return created(viewTransfer(receipt.Transfer), receipt.Replayed), err
}

func (api paymentAPI) open(r *request) (reply, error) {
	r.routine = true
	id, balance := r.required("id", text), r.optional("balance", integer)
	if err := r.check(); err != nil {
		return reply{}, err
	}
	account, err := api.ledger.Open(r.ctx(), id, balance.value)
	return created(accountView{ID: account.ID, Balance: account.Balance}, false), err
}

func (api paymentAPI) deposit(r *request) (reply, error) {
	amount, key := r.required("amount", integer), transferKey(r)
	return transferred(r, func() (payment.Receipt, error) { return api.ledger.Deposit(r.ctx(), key, r.pathID(), amount) })
}

func (api paymentAPI) transfer(r *request) (reply, error) {
	from, to, amount, key := r.required("from", text), r.required("to", text), r.required("amount", integer), transferKey(r)
	ownAccount(r, from)
	return transferred(r, func() (payment.Receipt, error) { return api.ledger.Transfer(r.ctx(), key, from, to, amount) })
}

func (api paymentAPI) charge(r *request) (reply, error) {
	orderID, attempt := r.required("order_id", text), r.required("attempt", integer)
	from, amount := r.required("from", text), r.required("amount", integer)
	return transferred(r, func() (payment.Receipt, error) { return api.ledger.Charge(r.ctx(), orderID, attempt, from, amount) })
}

func (api paymentAPI) refund(r *request) (reply, error) {
	return transferred(r, func() (payment.Receipt, error) { return api.ledger.Refund(r.ctx(), r.pathID()) })
}

func (api paymentAPI) account(r *request) (reply, error) {
	id := ownAccount(r, r.pathID())
	if err := r.check(); err != nil {
		return reply{}, err
	}
	account, err := api.ledger.Account(r.ctx(), id)
	return ok(accountView{ID: account.ID, Balance: account.Balance}), err
}

func (api paymentAPI) entries(r *request) (reply, error) {
	id := ownAccount(r, r.pathID())
	return r.list(viewEntry, func(ctx context.Context, paging database.Paging) (database.Page[payment.Entry], error) {
		return api.ledger.Entries(ctx, id, paging)
	})
}

func (api paymentAPI) charges(r *request) (reply, error) {
	filter := payment.ChargeFilter{OrderIDs: r.parameters("order_id"), Since: r.timeParameter("since"), Until: r.timeParameter("until")}
	return r.list(viewTransfer, func(ctx context.Context, paging database.Paging) (database.Page[payment.Transfer], error) {
		return api.ledger.Charges(ctx, filter, paging)
	})
}

type accountView struct {
	ID      string `json:"id"`
	Balance int64  `json:"balance"`
}

type transferView struct {
	ID        string         `json:"id"`
	Kind      payment.Kind   `json:"kind"`
	Status    payment.Status `json:"status"`
	From      string         `json:"from"`
	To        string         `json:"to"`
	Amount    int64          `json:"amount"`
	OrderID   string         `json:"order_id,omitzero"`
	CreatedAt time.Time      `json:"created_at"`
}

func viewTransfer(t payment.Transfer) transferView {
	return transferView{
		ID: t.ID, Kind: t.Kind, Status: t.Status, From: t.FromID, To: t.ToID, Amount: t.Amount, OrderID: t.OrderID, CreatedAt: t.CreatedAt.Time,
	}
}

type entryView struct {
	TransferID   string       `json:"transfer_id"`
	Kind         payment.Kind `json:"kind"`
	Amount       int64        `json:"amount"`
	Counterparty string       `json:"counterparty"`
	OrderID      string       `json:"order_id,omitzero"`
	CreatedAt    time.Time    `json:"created_at"`
}

func viewEntry(e payment.Entry) entryView {
	view := entryView{TransferID: e.ID, Kind: e.Kind, Amount: e.Change, Counterparty: e.FromID, OrderID: e.OrderID, CreatedAt: e.CreatedAt.Time}
	if e.Change < 0 {
		view.Counterparty = e.ToID
	}
	return view
}
