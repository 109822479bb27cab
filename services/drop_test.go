package services_test

import (
	"testing"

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
	calls, err := load.Run(t.Context(), target)
	s.check(err)

	stored, err := s.stores().Product(t.Context(), load.Subject)
	s.check(err)
	for _, violation := range audit.Replies(calls, stored) {
		t.Error(violation)
	}
	equal(s, "units sold", stored.Sold(), 10_000)
	equal(s, "the stock", s.stock(load.Subject), 0)
	equal(s, "requests were committed in groups", s.metric("seckill_group_size_count", s.Orders...) < 10_000, true)
}
