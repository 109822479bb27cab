package services_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

// awaitReadiness waits until each instance's /readyz has this status line and this word in its body.
func (s shop) awaitReadiness(outcome, status string, instances ...*fleet.Instance) {
	s.Helper()
	for _, instance := range instances {
		s.eventually(instance.Name+" is "+status, func() bool {
			r := s.send(nobody, "GET /readyz", nil, via(instance))
			return r.outcome == outcome && r.Status == status
		})
		s.send(nobody, "GET /healthz", nil, via(instance)).is("200")
	}
}

// tokenOfASale sells a unit and returns the lock token that its movement records.
func (s shop) tokenOfASale() int64 {
	s.Helper()
	product := s.product(1, nil)
	s.seckill("ann", product).is("201")
	return list[reply](s, "/v1/products/"+product+"/movements")[0].LockToken
}

func TestTheShopSellsOnWithoutItsLockStore(t *testing.T) {
	t.Parallel()
	store := redis(t)
	way, lock := sandboxtest.Proxy(t, store.URL)
	s := open(t, setup{lock: lock, flags: []string{"--lease=2s"}})

	for name, c := range map[string]struct {
		strike  func()
		recover func() error
	}{
		"that crashes and comes back empty": {store.Kill, func() error { return store.RestartEmpty(t.Context()) }},
		"that falls silent":                 {way.Silence, func() error { way.Heal(); return nil }},
	} {
		s.run(name, func(s shop) {
			s.sellDespite(c.strike)
			s.check(s.Inventories[0].Restart(s.Context())) // an instance can also start without it
			s.awaitReadiness("200", "degraded", s.All()...)
			equal(s, "degraded instances", s.metric("seckill_degraded", s.All()...), 4)
			equal(s, "instances that see the store", s.metric("seckill_lock_store_up", s.All()...), 0)
			equal(s, "the token without a store", s.tokenOfASale(), 0)
			s.act(admin, "pay", s.purchase(100, nil).reply).is("200")
			s.awaitStatus(s.purchase(0, object{"hold_seconds": 1}).reply, "expired")

			s.check(c.recover())
			s.awaitReadiness("200", "ready", s.All()...)
			s.eventually("sales take the store's lock again", func() bool { return s.tokenOfASale() > 0 })
		})
	}
	for _, message := range []string{"the lock store is unreachable", "the lock store is back"} {
		equal(s, "the log says "+message, s.log.line(`"order-1"`, message) != "", true)
	}
}

func TestWithoutTheFenceOrWhenToldToTheShopRefusesInAnOutage(t *testing.T) {
	t.Parallel()
	store := redis(t)
	flags := map[string][]string{"order-1": {"--on-lock-outage=refuse"}, "order-2": {"--fence=false"}}
	s := open(t, setup{lock: store.URL, adjust: func(name string, settings *fleet.Settings) { settings.Flags = flags[name] }})
	product, soldOut := s.product(2, nil), s.product(0, nil)

	store.Kill()
	s.awaitReadiness("503", "unavailable", s.Orders...)
	for _, instance := range s.Orders {
		s.seckill("ann", product, via(instance)).is("busy")
		s.seckill("ann", soldOut, via(instance)).is("sold_out")
	}
	equal(s, "degraded instances", s.metric("seckill_degraded", s.Orders...), 0)
	equal(s, "the stock", s.stock(product), 2)

	s.check(store.Restart(t.Context()))
	s.awaitReadiness("200", "ready", s.Orders...)
	s.expect(s.rush(3, product), outcomes{"201": 2, "sold_out": 1})
}

func TestTheShopRecoversWithItsDatabase(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Private(t, sandbox.StartMySQL)
	schema := must(sandbox.CreateSchema(t.Context(), server.URL, "shop"))
	s := open(t, setup{database: schema.URL})
	p := s.purchase(100, nil)

	s.sellDespite(func() {
		server.Kill()
		s.awaitReadiness("503", "unavailable", s.All()...)
		equal(s, "instances that see the database", s.metric("seckill_database_up", s.All()...), 0)
		for _, r := range []reply{
			s.seckill("ann", p.product), s.act(admin, "pay", p.reply), s.restock(p.product, 1, newKey()), s.deposit(p.BuyerID, 1, newKey()),
			s.send(admin, "POST /v1/products", object{"id": "new", "name": "n", "price": 1, "stock": 1}), s.send(admin, "GET /v1/orders", nil),
		} {
			equal(s, "a reply names the server", strings.Contains(r.is("busy").body, server.Addr), false)
		}
		s.check(server.Restart(t.Context()))
	})
	s.awaitReadiness("200", "ready", s.All()...)
	equal(s, "after the outage", s.standing(p), standing{"pending", 0, 100})
	s.act(admin, "pay", p.reply).is("200")
}

func TestNoRequestWaitsForEverOnASilentDatabase(t *testing.T) {
	t.Parallel()
	var way *faultproxy.Proxy
	s := open(t, setup{orders: 1, database: sandboxtest.MySQL(t), adjust: func(_ string, settings *fleet.Settings) {
		if settings.Service == fleet.Order {
			way = intercept(t, &settings.Database)
		}
	}})
	p, product := s.purchase(0, nil), s.product(100, nil)

	way.Silence()
	for _, r := range crowd(240, func(i int) reply {
		return s.send(s.name("buyer"), []string{"GET /v1/orders", "GET /v1/orders/" + p.ID, "POST /v1/seckill/" + product}[i%3], nil)
	}) {
		equal(s, "the status", r.status, http.StatusServiceUnavailable)
	}
	s.awaitReadiness("503", "unavailable", s.Orders...)
	way.Heal()
	s.awaitReadiness("200", "ready", s.Orders...)
	s.newcomer(s.product(1, nil)).is("201")
}
