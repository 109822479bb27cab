package services_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

type totals struct{ Orders, Units, Paid, Cancelled, Expired, Refunded, Revenue int }

type salesReport struct {
	totals
	StartsAt time.Time `json:"starts_at"`
	EndsAt   time.Time `json:"ends_at"`
}

func TestEachTickIsReportedOnceWithOrWithoutTheLockStore(t *testing.T) {
	t.Parallel()
	began, store := time.Now(), redis(t)
	s := open(t, setup{orders: 3, lock: store.URL, flags: []string{"--report-every=1s"}})
	product, buyer := s.product(100, object{"per_buyer_limit": 0}), s.buyer(10_000)
	s.purchase(0, nil) // another product's report
	for _, actions := range [][]string{{}, {"pay"}, {"pay"}, {"cancel"}, {"pay", "refund"}} {
		order := s.order(buyer, product, 2).is("201")
		for _, action := range actions {
			s.act(admin, action, order).is("200")
		}
		time.Sleep(time.Second) // into another period
	}
	s.edit(product, object{"hold_seconds": 1})
	last := s.awaitStatus(s.order(buyer, product, 1).is("201"), "expired")

	// The first periods are reported with the store down, when every instance tries each tick.
	store.Kill()
	path := "/v1/reports?product_id=" + product
	s.eventually("two reports", func() bool { return len(list[salesReport](s, path)) >= 2 })
	s.check(store.RestartEmpty(t.Context()))
	since := "&since=" + url.QueryEscape(last.ClosedAt.Format(time.RFC3339Nano))
	s.eventually("the last report", func() bool { return len(list[salesReport](s, path+since)) == 1 })
	unescaped := "&since=" + last.ClosedAt.In(time.FixedZone("", 8*60*60)).Format(time.RFC3339Nano)
	equal(s, "reports since a time with a bare +", len(list[salesReport](s, path+unescaped)), 1)

	var sum totals
	var previous time.Time
	for _, r := range list[salesReport](s, path+"&limit=2") {
		if r.StartsAt.Before(previous) || r.EndsAt.Sub(r.StartsAt) != time.Second {
			t.Errorf("after a period that ended at %v comes %+v", previous, r)
		}
		previous = r.EndsAt
		sum = totals{
			sum.Orders + r.Orders, sum.Units + r.Units, sum.Paid + r.Paid, sum.Cancelled + r.Cancelled,
			sum.Expired + r.Expired, sum.Refunded + r.Refunded, sum.Revenue + r.Revenue,
		}
	}
	equal(s, "the reports", sum, totals{Orders: 6, Units: 11, Paid: 3, Cancelled: 1, Expired: 1, Refunded: 1, Revenue: 400})
	for _, job := range []string{"report", "expiry", "settlement"} {
		runs := s.metric(`seckill_job_runs_total{outcome="ok",task="`+job+`"}`, s.Orders...)
		if ticks := time.Since(began).Seconds() + 1; runs < 1 || runs > ticks {
			t.Errorf("%s ran %v times in %.0f ticks", job, runs, ticks)
		}
	}
}

func TestReconciliationRecordsWhatItCannotExplain(t *testing.T) {
	t.Parallel()
	s := open(t, setup{damaged: true})
	paid := func() reply { return s.act(admin, "pay", s.purchase(100, nil).reply).is("200") }
	charge := func(orderID string, attempt, amount int) {
		s.send(orderService, "POST /v1/charges", object{"order_id": orderID, "attempt": attempt, "from": s.buyer(amount), "amount": amount}).is("201")
	}
	// These are in order, and must not be listed.
	paid()
	s.act(admin, "refund", paid()).is("200")
	s.act(admin, "pay", s.purchase(0, nil).reply).is("insufficient_funds")
	s.confirm(s.purchase(0, nil).reply, "card").is("200")

	// These are what restoring one database from a backup could leave.
	refunded, twice := paid(), paid()
	s.send(orderService, "POST /v1/charges/"+refunded.ChargeID+"/refund", nil).is("201")
	charge(twice.ID, 2, 100)
	unaware := s.purchase(0, object{"hold_seconds": 15}) // it changes between the charge's period and the job's look at it
	charge(unaware.ID, 1, 100)
	charge("lost-order", 1, 7)

	type discrepancy struct {
		OrderID           string `json:"order_id"`
		Expected, Charged int
	}
	want := []discrepancy{{refunded.ID, 100, 0}, {twice.ID, 100, 200}, {unaware.ID, 0, 100}, {"lost-order", 0, 7}}
	s.eventually("the last discrepancy", func() bool {
		found := list[discrepancy](s, "/v1/discrepancies")
		return len(found) > 0 && found[len(found)-1].OrderID == "lost-order"
	})
	equal(s, "the discrepancies", fmt.Sprint(list[discrepancy](s, "/v1/discrepancies?limit=3")), fmt.Sprint(want))
	equal(s, "they are counted", s.metric("seckill_discrepancies_total", s.Orders...) >= float64(len(want)), true)
	s.eventually("the log names the order", func() bool { return s.log.line(`"ERROR"`, twice.ID) != "" })
}

func TestExpiryGoesOnAroundWhatIsStuck(t *testing.T) {
	t.Parallel()
	var way *faultproxy.Proxy
	s := open(t, setup{database: sandboxtest.MySQL(t), adjust: func(name string, settings *fleet.Settings) {
		if name == "order-1" {
			way = intercept(t, &settings.Database)
		}
	}})
	healthy := via(s.Orders[1])
	lapse := func(product string) reply { return s.seckill(s.name("buyer"), product, healthy).is("201") }
	product := s.product(10, object{"hold_seconds": 1})

	s.run("a product's lock", func(s shop) {
		stuck := s.product(1, object{"hold_seconds": 3})
		order := lapse(stuck)
		release := s.hold("product/" + stuck)
		time.Sleep(time.Until(order.ExpiresAt))
		s.awaitStatus(lapse(product), "expired")
		release()
		s.awaitStatus(order, "expired")
	})
	s.run("an instance that has lost its database", func(s shop) {
		way.Silence()
		defer way.Heal()
		s.eventually("it has tried the job", func() bool { return s.log.line(`"order-1"`, `"job":"expiry"`, "failed") != "" })
		s.awaitStatus(lapse(product), "expired", healthy)
	})
}
