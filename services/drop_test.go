package services_test

import (
	"testing"
	"time"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/traffic"
)

// It is not parallel, since it takes all the processor that there is.
func TestADropOfTenThousandUnits(t *testing.T) {
	s := open(t, setup{orders: 3})
	target := traffic.Shop{Orders: fleet.URLs(s.Orders), Inventories: fleet.URLs(s.Inventories), Signer: s.Signer}
	load := traffic.Load{Name: "drop", Scenario: traffic.Seckill, Subject: "drop", Stock: 10_000, Buyers: 11_000, Connections: 256, Patience: patience}
	s.check(load.Prepare(t.Context(), target))
	over := make(chan struct{})
	probing := later(s, func() time.Duration { return s.slowestProbe(over) })
	calls, err := load.Run(t.Context(), target)
	close(over)
	s.check(err)
	t.Logf("the slowest health check took %v", probing())

	stored, err := s.stores().Product(t.Context(), load.Subject)
	s.check(err)
	for _, violation := range audit.Replies(calls, stored) {
		t.Error(violation)
	}
	equal(s, "units sold", stored.Sold(), 10_000)
	equal(s, "the stock", s.stock(load.Subject), 0)
	equal(s, "requests were committed in groups", s.metric("seckill_group_size_count", s.Orders...) < 10_000, true)

	// Nobody pays, and every hold runs out in the same instant.
	lapsed := time.Now()
	must(s.db.ExecContext(t.Context(), "UPDATE orders SET expires_at = ?", lapsed.UnixMicro()))
	s.eventually("all the stock is back", func() bool { return s.stock(load.Subject) == 10_000 })
	t.Logf("all the stock was back after %v", time.Since(lapsed))
}

// slowestProbe asks for health and readiness until the sale is over, and expects a yes each time.
func (s shop) slowestProbe(over <-chan struct{}) (slowest time.Duration) {
	for ; !happened(over); time.Sleep(50 * time.Millisecond) {
		for _, path := range []string{"/healthz", "/readyz"} {
			began := time.Now()
			equal(s, path, s.send(nobody, "GET "+path, nil).outcome, "200")
			slowest = max(slowest, time.Since(began))
		}
	}
	return slowest
}
