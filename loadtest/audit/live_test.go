package audit_test

import (
	"context"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/traffic"
)

func TestNoFalseAlarmWhileTwoDatabasesAreWrittenTo(t *testing.T) {
	t.Parallel()
	config := fleet.Config{
		Binary: sandboxtest.Binary(t), Database: sandboxtest.Database(t), PaymentDatabase: sandboxtest.SQLite(t),
		Lock: "local", Orders: 1, Inventories: 1, Payments: 1,
	}
	instances, err := fleet.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	defer instances.Close()
	shop := traffic.Shop{
		Orders: fleet.URLs(instances.Orders), Inventories: fleet.URLs(instances.Inventories), Payments: fleet.URLs(instances.Payments),
		Signer: instances.Signer,
	}
	load := traffic.Load{Scenario: traffic.Checkout, Subject: "live", Stock: 1e6, Buyers: 1e6, Connections: 8, Patience: time.Minute}
	if err := load.Prepare(t.Context(), shop); err != nil {
		t.Fatal(err)
	}
	selling, stop := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_, _ = load.Run(selling, shop) // it ends by being cancelled
	}()
	defer func() { stop(); <-stopped }()

	stores := audit.Stores{Shop: open(t, config.Database).SQL, Payment: open(t, config.PaymentDatabase).SQL}
	deadline := time.Now().Add(2 * time.Minute)
	for amidPayments := 0; amidPayments < 40; {
		report, err := stores.Check(t.Context())
		if err != nil || len(report.Violations) > 0 || time.Now().After(deadline) {
			t.Fatalf("after %d audits amid payments: %+v, %v", amidPayments, report, err)
		}
		if report.Unsettled > 0 {
			amidPayments++
		}
	}
}
