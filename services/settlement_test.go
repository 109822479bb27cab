package services_test

import (
	"testing"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/lockkit/lockurl"
)

// openWithPaymentProxies returns a shop, and the way from each of its two order services to payment.
func openWithPaymentProxies(t *testing.T) (s shop, ways []*faultproxy.Proxy) {
	s = open(t, setup{flags: []string{"--lease=2s"}, adjust: func(_ string, settings *fleet.Settings) {
		if settings.Service == fleet.Order {
			ways = append(ways, intercept(t, &settings.Payment))
		}
	}})
	return s, ways
}

func TestAnOrderSettlesByItself(t *testing.T) {
	t.Parallel()
	s, ways := openWithPaymentProxies(t)
	all := func(fault func(*faultproxy.Proxy)) {
		for _, way := range ways {
			fault(way)
		}
	}

	s.run("when the reply to a charge or a refund is lost", func(s shop) {
		p := s.purchase(500, nil)
		for _, step := range []struct {
			action, call string
			want         standing
		}{{"pay", "POST /v1/charges", standing{"paid", 0, 400}}, {"refund", "/refund", standing{"refunded", 1, 500}}} {
			lost := ways[0].DropReply(step.call)
			if r := s.act(admin, step.action, p.reply, via(s.Orders[0])); r.outcome != "200" {
				r.is("outcome_unknown")
			}
			s.await("the loss", lost)
			s.awaitStatus(p.reply, step.want.status.(string))
			equal(s, "after "+step.action, s.standing(p), step.want)
		}
	})

	s.run("when payment is away for longer than the hold", func(s shop) {
		returned := s.purchase(100, nil)
		s.act(admin, "pay", returned.reply).is("200")
		all((*faultproxy.Proxy).Refuse)
		s.act(admin, "refund", returned.reply).is("outcome_unknown")

		inDoubt := func(balance int) purchase {
			p := s.purchase(balance, object{"hold_seconds": 4})
			s.act(p.BuyerID, "pay", p.reply).is("outcome_unknown")
			return p
		}
		rich, poor := inDoubt(100), inDoubt(99)
		s.awaitStatus(s.purchase(0, object{"hold_seconds": 4}).reply, "expired")
		s.act(admin, "cancel", rich.reply).is("payment_in_progress")
		s.act(admin, "refund", rich.reply).is("payment_in_progress")
		s.confirm(rich.reply, "card").is("payment_in_progress")
		equal(s, "past its hold", s.standing(rich), standing{"paying", 0, 100})
		equal(s, "half refunded", s.standing(returned), standing{"refunding", 1, 0})

		all((*faultproxy.Proxy).Heal)
		for _, c := range []struct {
			purchase
			want standing
		}{{rich, standing{"paid", 0, 0}}, {poor, standing{"expired", 1, 99}}, {returned, standing{"refunded", 1, 100}}} {
			s.awaitStatus(c.reply, c.want.status.(string))
			equal(s, "settled", s.standing(c.purchase), c.want)
		}
	})

	s.run("when payment crashes", func(s shop) {
		p := s.purchase(100, nil)
		s.Payments[0].Kill()
		s.act(p.BuyerID, "pay", p.reply).is("outcome_unknown")
		s.check(s.Payments[0].Restart(s.Context()))
		s.awaitStatus(p.reply, "paid")
		equal(s, "settled", s.standing(p), standing{"paid", 0, 0})
	})
}

func TestAChargeThatArrivesAfterItsOrderClosedTakesNothing(t *testing.T) {
	t.Parallel()
	s, ways := openWithPaymentProxies(t)
	p := s.purchase(0, nil)
	ways[0].Silence()
	paying := later(s, func() reply { return s.act(p.BuyerID, "pay", p.reply, via(s.Orders[0])) })

	// The other instance must get its turn at settlement, although this one keeps trying and failing.
	const charges = `seckill_request_duration_seconds_count{route="POST /v1/charges"}`
	s.eventually("the charge is declined", func() bool { return s.metric(charges, s.Payments...) > 0 })
	s.awaitStatus(p.reply, "pending")
	s.act(p.BuyerID, "cancel", p.reply).is("200")
	s.deposit(p.BuyerID, 100, newKey()).is("201")

	before := s.metric(charges, s.Payments...)
	ways[0].Heal()
	s.eventually("the late charge arrives", func() bool { return s.metric(charges, s.Payments...) > before })
	equal(s, "the payment succeeded", paying().outcome == "200", false)
	late := s.send(orderService, "POST /v1/charges", object{"order_id": p.ID, "attempt": 1, "from": p.BuyerID, "amount": 100})
	equal(s, "one more copy of the charge", late.is("201").Status, "declined")
	equal(s, "in the end", s.standing(p), standing{"cancelled", 1, 100})
}

func TestSettlementIsTakenOverFromAnInstanceThatDiesAtIt(t *testing.T) {
	t.Parallel()
	s := open(t, setup{flags: []string{"--lease=2s"}})
	dying, heir := s.Orders[0], s.Orders[1]
	p := s.purchase(100, nil)
	heir.Kill()
	release := s.hold("account/" + p.BuyerID)
	paying := later(s, func() reply { return s.act(p.BuyerID, "pay", p.reply, via(dying)) })
	s.awaitStatus(p.reply, "paying", via(dying))

	// The job holds its lock for as long as its own charge waits for the account.
	locker := must(lockurl.New(s.lockURL))
	defer locker.Close()
	busy := 0
	s.eventually("the job is at it", func() bool {
		if lease, err := locker.TryLock(t.Context(), "job/settlement"); err == nil {
			busy, _ = 0, lease.Unlock(t.Context())
		}
		busy++
		return busy > 10
	})
	dying.Kill()
	release()
	equal(s, "the payment succeeded", paying().outcome == "200", false)

	s.check(heir.Restart(t.Context()))
	s.awaitStatus(p.reply, "paid", via(heir))
	equal(s, "settled", s.standing(p, via(heir)), standing{"paid", 0, 0})
}
