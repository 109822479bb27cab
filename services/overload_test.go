package services_test

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"
)

func TestAFullQueueRefusesAtOnceAndOnlyItsOwnProduct(t *testing.T) {
	t.Parallel()
	const room, buyers = 6, 30 // one product may take three quarters of --max-waiting
	s := open(t, setup{orders: 1, flags: []string{"--max-waiting=8"}})
	stuck, other := s.product(100, nil), s.product(1, nil)
	release := s.hold("product/" + stuck)

	answered, buying := s.startCrowd(buyers, func() reply { return s.seckill(s.name("buyer"), stuck) })
	for range buyers - room {
		s.await("a refusal", answered)
	}
	s.send(nobody, "GET /healthz", nil).is("200")
	s.send(nobody, "GET /readyz", nil).is("200")
	s.seckill("ann", other).is("201")
	s.send(nobody, "POST /v1/seckill/"+stuck, nil).is("busy") // no time is spent on tokens
	s.send(nobody, "POST /v1/seckill/"+other, nil).is("unauthorized")

	release()
	s.expect(buying(), outcomes{"201": room, "busy": buyers - room})
	s.send(nobody, "POST /v1/seckill/"+stuck, nil).is("unauthorized")
	equal(s, "the stock", s.stock(stuck), 100-room)
}

func TestAClientThatHangsUpIsNotCountedAsTurnedAway(t *testing.T) {
	t.Parallel()
	s := open(t, setup{orders: 1})
	product := s.product(1, nil)
	defer s.hold("product/" + product)()

	ctx, hangUp := context.WithCancel(t.Context())
	buying := later(s, func() reply {
		return s.send("ann", "POST /v1/seckill/"+product, nil, func(r *http.Request) { *r = *r.WithContext(ctx) })
	})
	s.eventually("the purchase waits", func() bool { return s.metric("lockkit_waiters", s.Orders...) > 0 })
	hangUp()
	buying().is(noReply)
	s.eventually("it is counted", func() bool { return s.metric(`seckill_requests_total{outcome="hung_up"`, s.Orders...) == 1 })
	equal(s, "requests counted as busy", s.metric(`seckill_requests_total{outcome="busy"`, s.Orders...), 0)
}

func TestEachBuyerHasARateOfTheirOwn(t *testing.T) {
	t.Parallel()
	const rate, burst = 2, 4
	s := open(t, setup{orders: 1, flags: []string{"--buyer-rate=2"}})
	product := s.product(1000, object{"per_buyer_limit": 0})

	began := time.Now()
	replies := crowd(100, func(int) reply { return s.order("bot", product, 1) })
	served := count(replies)["201"]
	if most := burst + rate*time.Since(began).Seconds(); served < burst || float64(served) > most {
		t.Errorf("%d were served, want %d to %.0f", served, burst, most)
	}
	s.expect(replies, outcomes{"201": served, "rate_limited": 100 - served})
	equal(s, "the stock", s.stock(product), 1000-served)

	s.order("ann", product, 1).is("201")
	s.expect(crowd(20, func(int) reply { return s.order(admin, product, 1) }), outcomes{"201": 20})
	time.Sleep(time.Second) // as Retry-After says
	s.order("bot", product, 1).is("201")
}

func TestEveryWaitEnds(t *testing.T) {
	t.Parallel()
	s := open(t, setup{orders: 1})
	product, soldOut, payer, payee := s.product(1, nil), s.product(0, nil), s.buyer(10), s.buyer(0)
	releases := []func(){s.hold("product/" + product), s.hold("product/" + soldOut), s.hold("account/" + payer)}

	began := time.Now()
	timed := func(request func() reply) func() time.Duration {
		return later(s, func() time.Duration {
			equal(s, "the outcome of a wait", request().outcome, "busy")
			return time.Since(began)
		})
	}
	ordering := timed(func() reply { return s.seckill("ann", product) })
	transferring := timed(func() reply { return s.transfer(payer, payee, 1, newKey()) })
	stalled := must(net.Dial("tcp", strings.TrimPrefix(s.Orders[0].URL, "http://")))
	defer stalled.Close()
	must(io.WriteString(stalled, "POST /v1/orders HTTP/1.1\r\nHost: shop\r\n"))

	s.seckill("ann", soldOut).is("sold_out") // it needs no lock
	s.deposit(payer, 1, newKey()).is("201")  // nor does being paid
	if o, tr := ordering(), transferring(); o < 10*time.Second || tr < 15*time.Second || o >= tr || tr > 30*time.Second {
		t.Errorf("an order waited %v and a transfer %v, want 10s and 15s", o, tr)
	}
	s.check(stalled.SetDeadline(time.Now().Add(patience)))
	if _, err := io.ReadAll(stalled); err != nil {
		t.Errorf("a client that stalls in its headers was kept: %v", err)
	}

	for _, release := range releases {
		release()
	}
	s.seckill("bob", product).is("201")
	s.transfer(payer, payee, 11, newKey()).is("201")
}
