package lockprom_test

import (
	"context"
	"fmt"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/lockprom"
	"github.com/seckill/seckill/lockkit/memlock"
)

func TestMetricsFollowTheLocker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		registry := prometheus.NewPedanticRegistry()
		locker := lockkit.New(memlock.New(), lockkit.WithObserver(lockprom.New(registry)))
		defer locker.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
		defer cancel()

		_, _ = locker.Lock(ctx, "kept")
		_, _ = locker.Lock(ctx, "lost", lockkit.WithFixedLease(10*time.Second))
		_, _ = locker.TryLock(ctx, "kept")
		_, _ = locker.Lock(ctx, "kept")
		go func() { _, _ = locker.Lock(t.Context(), "kept") }()
		time.Sleep(20 * time.Second)

		families, err := registry.Gather()
		got := map[string]float64{}
		for _, family := range families {
			for _, m := range family.GetMetric() {
				name := family.GetName()
				for _, label := range m.GetLabel() {
					name += fmt.Sprintf(" %s=%s", label.GetName(), label.GetValue())
				}
				got[name] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetHistogram().GetSampleSum()
			}
		}
		want := map[string]float64{
			"lockkit_held": 1, "lockkit_waiters": 1, "lockkit_losses_total": 1, "lockkit_wait_seconds": 2, "lockkit_hold_seconds": 9,
			"lockkit_acquisitions_total outcome=acquired": 2, "lockkit_acquisitions_total outcome=busy": 1,
			"lockkit_acquisitions_total outcome=cancelled": 1, "lockkit_acquisitions_total outcome=unavailable": 0,
			"lockkit_renewals_total outcome=renewed": 2, "lockkit_renewals_total outcome=failed": 0,
		}
		if err != nil || !maps.Equal(got, want) {
			t.Fatalf("got %v (%v)\nwant %v", got, err, want)
		}
	})
}
