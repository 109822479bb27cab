package services_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/fleet"
)

func TestLifeOfAnOrder(t *testing.T) {
	t.Parallel()
	s := open(t, setup{payments: 2, flags: []string{unlimited}})
	s.run("each action from each status", eachActionFromEachStatus)
	s.run("paying and refunding are recorded", payingAndRefundingAreRecorded)
	s.run("a refused payment leaves it payable", aRefusedPaymentLeavesItPayable)
	s.run("a free order needs no account", aFreeOrderNeedsNoAccount)
	s.run("twenty repeats at once act once", twentyRepeatsActOnce)
	s.run("the last unit goes to the next buyer", theLastUnitGoesToTheNextBuyer)
	s.run("a payment races a cancellation", aPaymentRacesACancellation)
	s.run("payments at the moment of expiry", paymentsAtTheMomentOfExpiry)
}

func (s shop) confirm(order reply, reference string) reply {
	s.Helper()
	return s.send(admin, "POST /v1/orders/"+order.ID+"/confirm", object{"reference": reference})
}

// purchase is an order of a product's only unit, by a buyer who has an account.
type purchase struct {
	reply
	product string
}

func (s shop) purchase(balance int, terms object) purchase {
	s.Helper()
	product := s.product(1, terms)
	return purchase{s.seckill(s.buyer(balance), product).is("201"), product}
}

// standing is what has become of a purchase.
type standing struct {
	status         any
	stock, balance int
}

func (s shop) standing(p purchase, options ...option) standing {
	s.Helper()
	return standing{s.current(p.reply, options...).Status, s.stock(p.product), s.balance(p.BuyerID)}
}

func eachActionFromEachStatus(s shop) {
	do := func(action string, p purchase) reply {
		if action == "confirm" {
			return s.confirm(p.reply, "card-1")
		}
		return s.act(admin, action, p.reply)
	}
	var (
		pending, paid       = standing{"pending", 0, 100}, standing{"paid", 0, 0}
		confirmed, refunded = standing{"paid", 0, 100}, standing{"refunded", 1, 100}
		cancelled, expired  = standing{"cancelled", 1, 100}, standing{"expired", 1, 100}
	)
	for _, c := range []struct {
		history []string
		from    standing
		allowed map[string]standing
	}{
		{nil, pending, map[string]standing{"pay": paid, "confirm": confirmed, "cancel": cancelled}},
		{[]string{"pay"}, paid, map[string]standing{"pay": paid, "refund": refunded}},
		{[]string{"confirm"}, confirmed, map[string]standing{"pay": confirmed, "confirm": confirmed, "refund": refunded}},
		{[]string{"cancel"}, cancelled, map[string]standing{"cancel": cancelled}},
		{[]string{"pay", "refund"}, refunded, map[string]standing{"refund": refunded}},
		{nil, expired, nil},
	} {
		terms := object{}
		if c.from == expired {
			terms["hold_seconds"] = 1
		}
		purchases := map[string]purchase{}
		for _, action := range []string{"pay", "confirm", "cancel", "refund"} {
			purchases[action] = s.purchase(100, terms)
		}
		for action, p := range purchases {
			for _, earlier := range c.history {
				do(earlier, p).is("200")
			}
			s.awaitStatus(p.reply, c.from.status.(string))
			outcome, want := "order_closed", c.from
			if to, allowed := c.allowed[action]; allowed {
				outcome, want = "200", to
			}
			what := fmt.Sprint(action, " from ", c.from)
			equal(s, what, do(action, p).outcome, outcome)
			equal(s, what, s.standing(p), want)
		}
	}
}

func payingAndRefundingAreRecorded(s shop) {
	p := s.purchase(150, nil)
	s.act(p.BuyerID, "pay", p.reply).is("200")
	o := s.act(admin, "refund", p.reply).is("200")
	equal(s, "who paid and who closed", [2]string{o.PaidBy, o.ClosedBy}, [2]string{p.BuyerID, admin})
	type entry struct {
		Transfer string `json:"transfer_id"`
		Order    string `json:"order_id"`
		Kind     string
		Amount   int
	}
	equal(s, "the statement", fmt.Sprint(list[entry](s, "/v1/accounts/"+p.BuyerID+"/entries")[1:]),
		fmt.Sprint([]entry{{o.ChargeID, o.ID, "charge", -100}, {o.RefundID, o.ID, "refund", 100}}))

	again := s.seckill(p.BuyerID, p.product).is("201")
	equal(s, "the reference", s.confirm(again, "card-1").is("200").Reference, "card-1")
	s.confirm(again, "card-2").is("order_closed")
}

func aRefusedPaymentLeavesItPayable(s shop) {
	buyer := s.name("buyer")
	order := s.seckill(buyer, s.product(1, nil)).is("201")
	s.act(buyer, "pay", order).is("insufficient_funds")
	s.send(admin, "POST /v1/accounts", object{"id": buyer, "balance": 99}).is("201")
	s.act(buyer, "pay", order).is("insufficient_funds")
	equal(s, "the status", s.current(order).Status, "pending")
	s.deposit(buyer, 1, newKey()).is("201")
	s.act(buyer, "pay", order).is("200")
	equal(s, "the balance", s.balance(buyer), 0)
}

func aFreeOrderNeedsNoAccount(s shop) {
	product := s.product(1, object{"price": 0})
	order := s.seckill("guest", product).is("201")
	equal(s, "the status", s.act("guest", "pay", order).is("200").Status, "paid")
	equal(s, "the status", s.act(admin, "refund", order).is("200").Status, "refunded")
	equal(s, "the stock", s.stock(product), 1)
}

func twentyRepeatsActOnce(s shop) {
	twenty := func(action string, p purchase, want standing) {
		s.expect(crowd(20, func(int) reply { return s.act(admin, action, p.reply) }), outcomes{"200": 20})
		equal(s, "after twenty of "+action, s.standing(p), want)
	}
	p := s.purchase(5000, nil)
	twenty("pay", p, standing{"paid", 0, 4900})
	twenty("refund", p, standing{"refunded", 1, 5000})
	twenty("cancel", s.purchase(0, nil), standing{"cancelled", 1, 0})
}

func theLastUnitGoesToTheNextBuyer(s shop) {
	p := s.purchase(0, nil)
	s.seckill("next", p.product, via(s.Orders[1])).is("sold_out")
	s.act(p.BuyerID, "cancel", p.reply, via(s.Orders[0])).is("200")
	s.edit(p.product, object{"hold_seconds": 1})

	lapsed := s.awaitStatus(s.seckill("next", p.product, via(s.Orders[1])).is("201"), "expired")
	equal(s, "who closed it", lapsed.ClosedBy, "shop/expiry")
	equal(s, "it expired early", lapsed.ClosedAt.Before(lapsed.ExpiresAt), false)
	s.seckill("next", p.product).is("201")
}

func aPaymentRacesACancellation(s shop) {
	for range 10 {
		p := s.purchase(100, nil)
		replies := crowd(2, func(i int) reply { return s.act(p.BuyerID, []string{"pay", "cancel"}[i], p.reply) })
		want := standing{"cancelled", 1, 100}
		if replies[0].outcome == "200" {
			want = standing{"paid", 0, 0}
		}
		equal(s, "successes", count(replies)["200"], 1)
		equal(s, "after the race", s.standing(p), want)
	}
}

func paymentsAtTheMomentOfExpiry(s shop) {
	const orders = 200
	product, buyer := s.product(orders, object{"per_buyer_limit": 0, "hold_seconds": 2}), s.buyer(100*orders)
	payments := crowd(orders, func(i int) reply {
		time.Sleep(time.Duration(i) * 10 * time.Millisecond) // apart, or they would all be late behind each other
		order := s.insist(func() reply { return s.order(buyer, product, 1, key(fmt.Sprint(i))) })
		time.Sleep(time.Until(order.ExpiresAt) + time.Duration(i%100-50)*time.Millisecond)
		return s.insist(func() reply { return s.act(buyer, "pay", order) })
	})
	paid := count(payments)["200"]
	s.Logf("%d of %d were paid in time", paid, orders)
	equal(s, "payments that were too late", count(payments)["order_closed"], orders-paid)
	equal(s, "paid orders", len(list[reply](s, "/v1/orders?status=paid&product_id="+product)), paid)
	equal(s, "the stock", s.stock(product), orders-paid)
	equal(s, "the balance", s.balance(buyer), 100*(orders-paid))
}

func TestPaymentsAtTheMomentOfExpiryOnASlowNetwork(t *testing.T) {
	t.Parallel()
	paymentsAtTheMomentOfExpiry(open(t, setup{flags: []string{unlimited}, adjust: func(_ string, settings *fleet.Settings) {
		if settings.Service == fleet.Order {
			// Long enough for the expiry and the settlement jobs to come by.
			intercept(t, &settings.Payment).DelayRequests("POST /v1/charges", 3*time.Second)
		}
	}}))
}
