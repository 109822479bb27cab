package services_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

func TestSale(t *testing.T) {
	t.Parallel()
	s := open(t, setup{orders: 3, flags: []string{unlimited}})
	s.run("it opens and closes by the clock", opensAndClosesByTheClock)
	s.run("one instant in any offset is one opening", oneInstantInAnyOffset)
	s.run("refusals come in their order", refusalsComeInTheirOrder)
	s.run("the limit holds across endpoints and instances", theLimitHoldsEverywhere)
	s.run("a restock is seen at once by every instance", aRestockIsSeenAtOnce)
	s.run("restocks and edits in mid-sale lose nothing", changesInMidSale)
	s.run("orders keep their terms", ordersKeepTheirTerms)
	s.run("twenty purchases with one key make one order", twentyPurchasesWithOneKey)
	s.run("a key is one request of one caller", aKeyIsOneRequestOfOneCaller)
	s.run("a replay gives the order as it is now", aReplayGivesTheOrderAsItIsNow)
	s.run("a restock happens once for a key", aRestockHappensOnce)
}

func (s shop) edit(product string, patch object) {
	s.Helper()
	s.send(admin, "PATCH /v1/products/"+product, patch).is("200")
}

// newcomer has a new buyer try for one unit, and insist on a decision.
func (s shop) newcomer(product string) reply {
	buyer := s.name("buyer")
	return s.insist(func() reply { return s.seckill(buyer, product, key(buyer)) })
}

func (s shop) rush(buyers int, product string) []reply {
	return crowd(buyers, func(int) reply { return s.newcomer(product) })
}

func opensAndClosesByTheClock(s shop) {
	opens := time.Now().Add(time.Second).Truncate(time.Millisecond)
	closes := opens.Add(time.Second)
	product := s.product(1e6, object{"sale_starts_at": opens, "sale_ends_at": closes})
	for i, ended := 0, 0; ended < 6; i++ {
		sent := time.Now()
		var r reply
		if i%2 == 0 {
			r = s.seckill(s.name("buyer"), product)
		} else {
			r = s.order(s.name("buyer"), product, 1)
		}
		switch {
		case r.outcome == "sale_not_open" && sent.Before(opens):
		case r.outcome == "201" && !r.CreatedAt.Before(opens) && r.CreatedAt.Before(closes):
		case r.outcome == "sale_ended" && !time.Now().Before(closes):
			ended++
		default:
			s.Fatalf("sent at %v in a sale from %v to %v: %s", sent, opens, closes, r.body)
		}
		time.Sleep(25 * time.Millisecond)
	}
	s.edit(product, object{"sale_ends_at": nil})
	s.seckill("late", product).is("201")
}

func oneInstantInAnyOffset(s shop) {
	soon, past := time.Now().Add(20*time.Minute).Truncate(time.Second), time.Now().Add(-20*time.Minute)
	for _, offset := range []int{0, 8 * 60, -(9*60 + 30)} {
		zone := time.FixedZone("", offset*60)
		product := s.product(1, object{"sale_starts_at": soon.In(zone)})
		s.seckill("ann", product).is("sale_not_open")
		stored := s.send(nobody, "GET /v1/products/"+product, nil).body
		equal(s, "the opening in "+stored, strings.Contains(stored, soon.UTC().Format(time.RFC3339)), true)
		s.edit(product, object{"sale_starts_at": past.In(zone), "sale_ends_at": soon.In(zone)})
		s.seckill("ann", product).is("201")
	}
}

func refusalsComeInTheirOrder(s shop) {
	product := s.product(1, nil)
	order := s.seckill("ann", product, key(product)).is("201")
	tries := func() string {
		return fmt.Sprintln(s.seckill("ann", product, key(product)).outcome, s.seckill("ann", product).outcome,
			s.order("ann", product, 1).outcome, s.order("bob", product, 1).outcome)
	}
	equal(s, "sold out", tries(), "201 already_ordered limit_reached sold_out\n")
	s.edit(product, object{"sale_starts_at": time.Now().Add(time.Hour)})
	equal(s, "not open", tries(), "201 already_ordered sale_not_open sale_not_open\n")
	s.edit(product, object{"sale_starts_at": nil, "sale_ends_at": time.Now().Add(-time.Hour)})
	equal(s, "ended", tries(), "201 already_ordered sale_ended sale_ended\n")
	equal(s, "the order that is named", s.seckill("ann", product).OrderID, order.ID)
	s.act("ann", "cancel", order).is("200")
}

func theLimitHoldsEverywhere(s shop) {
	const buyers, limit = 10, 3
	product := s.product(1000, object{"per_buyer_limit": limit})
	replies := crowd(buyers*12, func(i int) reply {
		buyer := fmt.Sprint("greedy-", i%buyers)
		if i/buyers%3 == 0 {
			return s.seckill(buyer, product)
		}
		return s.order(buyer, product, 1)
	})
	equal(s, "orders", count(replies)["201"], buyers*limit)
	equal(s, "the stock", s.stock(product), 1000-buyers*limit)

	s.order("new", product, limit+1).is("limit_reached")
	first := s.order("new", product, 2).is("201")
	s.order("new", product, 2).is("limit_reached")
	s.act("new", "cancel", first).is("200")
	s.order("new", product, limit).is("201")

	free := s.product(1000, object{"per_buyer_limit": 0})
	s.expect(crowd(20, func(int) reply { return s.seckill("ann", free) }), outcomes{"201": 1, "already_ordered": 19})
}

func aRestockIsSeenAtOnce(s shop) {
	product := s.product(0, nil)
	for _, instance := range s.Orders {
		s.seckill(instance.Name, product, via(instance)).is("sold_out")
		s.restock(product, 1, newKey()).is("200")
		s.seckill(instance.Name, product, via(instance)).is("201")
	}
	s.restock(product, 5, newKey()).is("200")
	s.order("ann", s.product(1, object{"per_buyer_limit": 0}), 2).is("sold_out")
	equal(s, "the stock after a correction", s.restock(product, -5, newKey()).is("200").Stock, 0)
}

func changesInMidSale(s shop) {
	product := s.product(50, nil)
	buying := later(s, func() []reply { return s.rush(200, product) })
	for i := range 10 {
		s.restock(product, 5, newKey()).is("200")
		s.edit(product, object{"price": 200 + i})
	}
	sold := count(buying())["201"]
	now := s.send(nobody, "GET /v1/products/"+product, nil)
	equal(s, "sold and left", sold+int(now.Stock), 100)
	equal(s, "the price", now.Price, 209)
}

func ordersKeepTheirTerms(s shop) {
	product, buyer := s.product(10, object{"per_buyer_limit": 2}), s.buyer(1000)
	before := s.order(buyer, product, 2).is("201")
	equal(s, "the default hold", before.ExpiresAt.Sub(before.CreatedAt), 15*time.Minute)
	s.edit(product, object{"price": 7, "hold_seconds": 600, "per_buyer_limit": nil})

	after := s.seckill("bob", product).is("201")
	equal(s, "the new price", after.Amount, 7)
	equal(s, "the new hold", after.ExpiresAt.Sub(after.CreatedAt), 10*time.Minute)
	s.order("bob", product, 1).is("limit_reached")
	equal(s, "the old order's expiry", s.act(buyer, "pay", before).is("200").ExpiresAt, before.ExpiresAt)
	equal(s, "the balance", s.balance(buyer), 800)
}

// once checks that requests with one key all got one resource, and that exactly one of them made it.
func (s shop) once(replies []reply, outcome string) {
	s.Helper()
	s.expect(replies, outcomes{outcome: len(replies)})
	originals := 0
	for _, r := range replies {
		equal(s, "the id", r.ID, replies[0].ID)
		if !r.replayed() {
			originals++
		}
	}
	equal(s, "replies that are not replays", originals, 1)
}

func twentyPurchasesWithOneKey(s shop) {
	last, plenty := s.product(1, nil), s.product(100, object{"per_buyer_limit": 0})
	s.once(crowd(20, func(int) reply { return s.seckill("ann", last, key("last")) }), "201")
	s.once(crowd(20, func(int) reply { return s.order("ann", plenty, 3, key("plenty")) }), "201")
	equal(s, "the stock", s.stock(plenty), 97)
}

func aKeyIsOneRequestOfOneCaller(s shop) {
	products := make([]string, 6)
	for i := range products {
		products[i] = s.product(10, object{"per_buyer_limit": 0})
	}
	// Each product has its own lock, so nothing but the key keeps these apart.
	s.expect(crowd(6, func(i int) reply { return s.order("ann", products[i], 1, key("race")) }), outcomes{"201": 1, "idempotency_mismatch": 5})

	first := s.order("ann", products[0], 1, key("k")).is("201")
	s.order("ann", products[0], 2, key("k")).is("idempotency_mismatch")
	s.seckill("ann", products[0], key("k")).is("idempotency_mismatch")
	equal(s, "the quoted key's order", s.order("ann", products[0], 1, key(`"k"`)).ID, first.ID)
	equal(s, "another case is a replay", s.order("ann", products[0], 1, key("K")).is("201").replayed(), false)
	equal(s, "another caller's is a replay", s.order("bob", products[0], 1, key("k")).is("201").replayed(), false)
}

func aReplayGivesTheOrderAsItIsNow(s shop) {
	product := s.product(0, nil)
	s.seckill("ann", product, key(product)).is("sold_out")
	s.restock(product, 1, newKey()).is("200")
	order := s.seckill("ann", product, key(product)).is("201")
	s.act("ann", "cancel", order).is("200")

	again := s.seckill("ann", product, key(product)).is("201")
	equal(s, "the replay", fmt.Sprintln(again.ID, again.Status, again.replayed()), fmt.Sprintln(order.ID, "cancelled", true))
	equal(s, "the stock", s.stock(product), 1)
}

func aRestockHappensOnce(s shop) {
	product := s.product(0, nil)
	s.once(crowd(20, func(int) reply { return s.restock(product, 5, key("delivery")) }), "200")
	s.restock(product, 6, key("delivery")).is("idempotency_mismatch")
	s.restock(s.product(0, nil), 5, key("delivery")).is("idempotency_mismatch")
	equal(s, "the stock", s.stock(product), 5)
}

func TestTheLockAloneOutlivesASlowCommit(t *testing.T) {
	t.Parallel()
	s := open(t, setup{
		database: sandboxtest.MySQL(t), flags: []string{"--fence=false", "--lease=1m", "--max-group=20"},
		adjust: func(_ string, settings *fleet.Settings) {
			intercept(t, &settings.Database).DelayRequests("COMMIT", 50*time.Millisecond)
		},
	})
	product := s.product(100, nil)
	s.expect(s.rush(1000, product), outcomes{"201": 100, "sold_out": 900})
	equal(s, "stored orders", len(list[reply](s, "/v1/orders?product_id="+product)), 100)
}

func TestTheFenceAloneSellsEveryUnitOnce(t *testing.T) {
	t.Parallel()
	s := open(t, setup{lock: "none", flags: []string{"--max-group=1"}})
	product := s.product(50, nil)
	s.expect(s.rush(50, product), outcomes{"201": 50})
	s.seckill("late", product).is("sold_out")
	equal(s, "the fence was needed", s.metric("seckill_fence_refusals_total", s.Orders...) > 0, true)
}
