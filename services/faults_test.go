package services_test

import (
	"testing"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

// pauseJobs keeps the scheduled jobs from springing a trap that is meant for a request.
func (s shop) pauseJobs() {
	for _, job := range []string{"expiry", "settlement", "reconciliation", "report"} {
		s.hold("job/" + job)
	}
}

func TestALostMessageChangesNothingTwice(t *testing.T) {
	t.Parallel()
	databases, locks := map[string]*faultproxy.Proxy{}, map[string]*faultproxy.Proxy{}
	s := open(t, setup{database: sandboxtest.MySQL(t), adjust: func(name string, settings *fleet.Settings) {
		databases[name], locks[name] = intercept(t, &settings.Database), intercept(t, &settings.Lock)
	}})
	s.pauseJobs()
	first := via(s.Orders[0])

	for name, lose := range map[string]func(instance string) <-chan struct{}{
		"the reply to COMMIT": func(instance string) <-chan struct{} { return databases[instance].DropReply("COMMIT") },
		"COMMIT itself":       func(instance string) <-chan struct{} { return databases[instance].DropRequest("COMMIT") },
		"the reply to INSERT": func(instance string) <-chan struct{} { return databases[instance].DropReply("INSERT") },
	} {
		s.run(name, func(s shop) {
			despite := func(instance, outcome string, request func() reply) reply {
				s.Helper()
				lost := lose(instance)
				r := request().is(outcome)
				s.await("the loss", lost)
				equal(s, "it is called a replay", r.replayed(), false)
				return r
			}
			product, buyer, payee := s.product(10, object{"per_buyer_limit": 0}), s.buyer(1000), s.buyer(0)
			// Without a key, only the id that the service chose can tell it that the first attempt worked.
			kept := despite("order-1", "201", func() reply { return s.order(buyer, product, 1, first) })
			dropped := despite("order-1", "201", func() reply { return s.order(buyer, product, 2, first) })
			despite("order-1", "200", func() reply { return s.act(buyer, "cancel", dropped, first) })
			despite("inventory-1", "200", func() reply { return s.restock(product, 100, newKey()) })
			equal(s, "the stock", s.stock(product), 109)

			despite("order-1", "200", func() reply { return s.act(buyer, "pay", kept, first) })
			despite("payment-1", "201", func() reply { return s.transfer(buyer, payee, 7, newKey()) })
			equal(s, "the balance", s.balance(buyer), 893)
			despite("payment-1", "200", func() reply { return s.act(admin, "refund", kept) })
			despite("payment-1", "201", func() reply { return s.send(admin, "POST /v1/accounts", object{"id": s.name("buyer"), "balance": 5}) })
			equal(s, "the balance after the refund", s.balance(buyer), 993)
		})
	}

	s.run("a reply from the lock store", func(s shop) {
		product, sold := s.product(1000, nil), 0
		// An instance that is degraded for a moment asks the store nothing, so it may take more than one try.
		lost := locks["order-1"].DropReply(product)
		s.eventually("the loss", func() bool {
			s.seckill(s.name("buyer"), product, first).is("201")
			sold++
			return happened(lost)
		})
		s.seckill("next", product, via(s.Orders[1])).is("201")
		equal(s, "the stock", s.stock(product), 1000-sold-1)
	})
}

func happened(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

// caughtBuyer is ann's request for a product's only unit, stopped at a checkpoint with the lock held.
type caughtBuyer struct {
	product string
	release func()
	reply   func() reply
}

func (s shop) catchBuyer(instance *fleet.Instance, checkpoint string) caughtBuyer {
	s.Helper()
	caught := make(chan func(), 1)
	later(s, func() error {
		_, release, err := fleet.Catch(s.Context(), []*fleet.Instance{instance}, checkpoint)
		if err == nil {
			caught <- release
		}
		return err
	})
	for { // a request may get past before the trap is set
		product, answered := s.product(1, nil), make(chan struct{})
		wait := later(s, func() reply {
			defer close(answered)
			return s.insist(func() reply { return s.seckill("ann", product, key(product), via(instance)) })
		})
		select {
		case release := <-caught:
			return caughtBuyer{product, release, wait}
		case <-answered:
			wait().is("201")
		}
	}
}

func TestAHolderThatStopsPastItsLeaseCannotSellTheSameUnit(t *testing.T) {
	t.Parallel()
	if !sandbox.CanFreeze {
		t.Skip("this system cannot freeze a process")
	}
	s := open(t, setup{database: sandboxtest.MySQL(t), flags: []string{"--lease=2s"}})
	holder, rival := s.Orders[0], s.Orders[1]
	for _, checkpoint := range []string{groupcommit.AfterRead, groupcommit.InTransaction} {
		for fault, c := range map[string]struct{ strike, recover func() error }{
			"frozen": {holder.Freeze, holder.Thaw},
			"killed": {func() error { holder.Kill(); return nil }, func() error { return holder.Restart(t.Context()) }},
		} {
			s.run(fault+" "+checkpoint, func(s shop) {
				ann := s.catchBuyer(holder, checkpoint)
				s.check(c.strike())
				s.insist(func() reply { return s.seckill("bob", ann.product, key(ann.product), via(rival)) }).is("201")
				s.check(c.recover())
				ann.release()
				ann.reply().is("sold_out")
				equal(s, "orders", len(list[reply](s, "/v1/orders?product_id="+ann.product)), 1)
			})
		}
	}
}

func TestKillingAnInstanceUnderLoadLosesNoOrder(t *testing.T) {
	t.Parallel()
	s := open(t, setup{flags: []string{"--lease=2s"}})
	s.sellDespite(func() { s.Orders[0].Kill() })
	s.check(s.Orders[0].Restart(t.Context()))
}

// sellDespite strikes in the middle of a sale. Every unit must sell, each to a buyer who was told so.
func (s shop) sellDespite(strike func()) {
	s.Helper()
	const stock, buyers = 400, 500
	product := s.product(stock, nil)
	selling, buying := s.startCrowd(buyers, func() reply { return s.newcomer(product) })
	s.await("the first sale", selling)
	strike()
	s.expect(buying(), outcomes{"201": stock, "sold_out": buyers - stock})

	sold, err := s.stores().Product(s.Context(), product)
	s.check(err)
	owners := map[string]string{}
	for _, record := range sold.Records {
		owners[record.ID] = record.Owner
	}
	equal(s, "stored orders", len(owners), stock)
	for _, r := range buying() {
		equal(s, "the owner of an acknowledged order", owners[r.ID], r.BuyerID)
	}
}
