package traffic

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/seckill/seckill/internal/sleep"
)

// Scenario is what the buyers do.
type Scenario string

// The scenarios.
const (
	Seckill   Scenario = "seckill"   // each buyer tries for one unit
	Mixed     Scenario = "order"     // each orders one to three
	Duplicate Scenario = "duplicate" // each clicks four times at once
	Transfers Scenario = "transfer"  // each request moves 1 out of the same account
	Checkout  Scenario = "checkout"  // each buys, then pays, cancels or walks away, while restocks come in
)

// Scenarios lists them all.
func Scenarios() []Scenario { return []Scenario{Seckill, Mixed, Duplicate, Transfers, Checkout} }

const (
	price       = 250
	maxQuantity = 3
	// A checkout's hold is short so that abandoned orders expire within the run. The
	// others' is long so that nothing comes back while it is judged.
	checkoutHold = 3 * time.Second
	otherHold    = 24 * time.Hour
	// restockEvery so many buyers, restockUnits are added during a checkout.
	restockEvery, restockUnits = 100, 5
)

// BuyerLimit is the units that one buyer may hold, or 0 for any number.
func (s Scenario) BuyerLimit() int64 {
	switch s {
	case Mixed:
		return maxQuantity
	case Transfers:
		return 0
	default:
		return 1
	}
}

func (l Load) payee() string { return l.Subject + "-payee" }

func accountBody(id string, balance int64) string {
	return fmt.Sprintf(`{"id":%q,"balance":%d}`, id, balance)
}

// Prepare creates the product, or the two accounts.
func (l Load) Prepare(ctx context.Context, shop Shop) error {
	if l.Scenario == Transfers {
		accounts := shop.Payments[0] + "/v1/accounts"
		if err := shop.create(ctx, accounts, accountBody(l.payee(), 0)); err != nil {
			return err
		}
		return shop.create(ctx, accounts, accountBody(l.Subject, l.Stock))
	}
	// Asking for its orders shows a wrong order URL before anything is created.
	if _, err := shop.hasOpenOrders(ctx, l.Subject); err != nil {
		return err
	}
	hold := otherHold
	if l.Scenario == Checkout {
		hold = checkoutHold
	}
	return shop.create(ctx, shop.Inventories[0]+"/v1/products", fmt.Sprintf(
		`{"id":%q,"name":"Load test","price":%d,"stock":%d,"per_buyer_limit":%d,"hold_seconds":%.0f}`,
		l.Subject, price, l.Stock, l.Scenario.BuyerLimit(), hold.Seconds()))
}

// roll is a buyer's own throw of an n-sided die: the same for the same seed, whenever they arrive.
func (l Load) roll(buyer int, n uint64) uint64 {
	return rand.NewPCG(l.Seed, uint64(buyer)).Uint64() % n
}

func (l Load) quantity(buyer int) int64 {
	if l.Scenario == Mixed {
		return 1 + int64(l.roll(buyer, maxQuantity))
	}
	return 1
}

// A sale is a load in progress.
type sale struct {
	Load
	*driver
}

// name is a buyer's id. Ids in sequence would all land on one page of each index, as real ones do not.
func (s sale) name(buyer int) string {
	sum := sha256.Sum256(fmt.Append(nil, s.Subject, "/", buyer))
	return IDPrefix + hex.EncodeToString(sum[:10])
}

func (s sale) visit(ctx context.Context, buyer int) {
	name := s.name(buyer)
	switch s.Scenario {
	case Seckill:
		s.seckill(ctx, name, "click")
	case Mixed:
		call := Call{Kind: Order, Caller: name, Key: "click", Quantity: s.quantity(buyer)}
		s.do(ctx, call, s.shop.Orders, "/v1/orders", fmt.Sprintf(`{"product_id":%q,"quantity":%d}`, s.Subject, call.Quantity))
	case Duplicate:
		var clicks sync.WaitGroup
		for _, key := range []string{"click", "click", "second tab", "third tab"} {
			clicks.Go(func() { s.seckill(ctx, name, key) })
		}
		clicks.Wait()
	case Transfers:
		call := Call{Kind: Transfer, Caller: s.Subject, Key: name, Quantity: 1}
		s.do(ctx, call, s.shop.Payments, "/v1/transfers", fmt.Sprintf(`{"from":%q,"to":%q,"amount":1}`, s.Subject, s.payee()))
	case Checkout:
		s.checkout(ctx, buyer)
	}
}

func (s sale) seckill(ctx context.Context, buyer, key string) *Call {
	return s.do(ctx, Call{Kind: Order, Caller: buyer, Key: key, Quantity: 1}, s.shop.Orders, s.seckillPath(), "")
}

func (s sale) seckillPath() string { return "/v1/seckill/" + s.Subject }

func (s sale) checkout(ctx context.Context, buyer int) {
	if buyer%restockEvery == restockEvery-1 {
		call := Call{Kind: Restock, Caller: admin, Key: s.name(buyer), Quantity: restockUnits}
		s.do(ctx, call, s.shop.Inventories, "/v1/products/"+s.Subject+"/restock", fmt.Sprintf(`{"quantity":%d}`, restockUnits))
	}
	order := s.seckill(ctx, s.name(buyer), "click")
	if !order.Won() {
		return
	}
	switch s.roll(buyer, 20) {
	case 0, 1: // walks away
	case 2, 3:
		s.cancel(ctx, order)
	case 4: // cannot afford it
		s.pay(ctx, order, price-1)
		s.cancel(ctx, order)
	case 5: // pays as the hold runs out
		sleep.For(ctx, checkoutHold-time.Since(order.LastSent))
		s.pay(ctx, order, price)
	default:
		s.pay(ctx, order, 2*price) // enough for a second charge to go through and be caught
	}
}

func (s sale) pay(ctx context.Context, order *Call, balance int64) {
	s.do(ctx, Call{Kind: OpenAccount, Caller: admin}, s.shop.Payments, "/v1/accounts", accountBody(order.Caller, balance))
	s.do(ctx, Call{Kind: Pay, Caller: order.Caller, ID: order.ID}, s.shop.Orders, "/v1/orders/"+order.ID+"/pay", "")
}

func (s sale) cancel(ctx context.Context, order *Call) {
	call := Call{Kind: Cancel, Caller: order.Caller, ID: order.ID, Quantity: order.Quantity}
	s.do(ctx, call, s.shop.Orders, "/v1/orders/"+order.ID+"/cancel", "")
}

// lateRounds is above 1 because a latecomer's own hold can lapse on a slow machine.
const lateRounds = 3

// sellWhatCameBack ends a checkout with latecomers who all pay, which shows that returned stock can be sold.
// They are never more than the buyers were.
func (s sale) sellWhatCameBack(ctx context.Context) error {
	next := s.Buyers
	for range lateRounds {
		if err := s.settle(ctx); err != nil {
			return err
		}
		left, err := s.shop.Stock(ctx, s.Subject)
		latecomers := int(min(left, int64(2*s.Buyers-next)))
		if err != nil || latecomers <= 0 {
			return err
		}
		Load{Connections: s.Connections}.arrive(ctx, latecomers, func(latecomer int) {
			call := Call{Kind: Order, Caller: s.name(next + latecomer), Key: "click", Quantity: 1, Assured: true}
			if order := s.do(ctx, call, s.shop.Orders, s.seckillPath(), ""); order.Won() {
				s.pay(ctx, order, price)
			}
		})
		next += latecomers
	}
	return s.settle(ctx)
}

const (
	settleTimeout = time.Minute
	settlePoll    = 200 * time.Millisecond
)

// settle waits for every order to be paid or closed. One that never is, is for the audit to report.
func (s sale) settle(ctx context.Context) error {
	for deadline := time.Now().Add(settleTimeout); time.Now().Before(deadline); sleep.For(ctx, settlePoll) {
		if open, err := s.shop.hasOpenOrders(ctx, s.Subject); err != nil || !open {
			return err
		}
	}
	return nil
}
