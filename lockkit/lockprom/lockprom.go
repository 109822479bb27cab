// Package lockprom exports what a lockkit.Locker does as Prometheus metrics.
// No metric has a label for the lock's name, so their number is fixed.
package lockprom

import (
	"context"
	"errors"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/seckill/seckill/lockkit"
)

// An Observer is a lockkit.Observer. Several Lockers may share one.
type Observer struct {
	waiters, held      prometheus.Gauge
	waitTime, holdTime prometheus.Histogram
	losses             prometheus.Counter

	acquired, busy, cancelled, unavailable prometheus.Counter
	renewed, notRenewed                    prometheus.Counter
}

// New registers the lockkit_* metrics. Like prometheus.MustRegister, it panics if they are registered already.
func New(registerer prometheus.Registerer) *Observer {
	metrics := promauto.With(registerer)
	seconds := prometheus.ExponentialBuckets(0.0001, 4, 11)
	outcomes := metrics.NewCounterVec(prometheus.CounterOpts{Name: "lockkit_acquisitions_total", Help: "Calls for a lock, by how they ended."}, []string{"outcome"})
	renewals := metrics.NewCounterVec(prometheus.CounterOpts{Name: "lockkit_renewals_total", Help: "Attempts to renew a lock, by how they ended."}, []string{"outcome"})
	return &Observer{
		waiters:  metrics.NewGauge(prometheus.GaugeOpts{Name: "lockkit_waiters", Help: "Calls that are waiting for a lock."}),
		held:     metrics.NewGauge(prometheus.GaugeOpts{Name: "lockkit_held", Help: "Locks that are held."}),
		waitTime: metrics.NewHistogram(prometheus.HistogramOpts{Name: "lockkit_wait_seconds", Help: "Time that calls waited for a lock.", Buckets: seconds}),
		holdTime: metrics.NewHistogram(prometheus.HistogramOpts{Name: "lockkit_hold_seconds", Help: "Time that locks were held.", Buckets: seconds}),
		losses:   metrics.NewCounter(prometheus.CounterOpts{Name: "lockkit_losses_total", Help: "Locks that ended before they were unlocked."}),

		acquired:    outcomes.WithLabelValues("acquired"),
		busy:        outcomes.WithLabelValues("busy"),
		cancelled:   outcomes.WithLabelValues("cancelled"),
		unavailable: outcomes.WithLabelValues("unavailable"),
		renewed:     renewals.WithLabelValues("renewed"),
		notRenewed:  renewals.WithLabelValues("failed"),
	}
}

// WaitStarted implements lockkit.Observer.
func (o *Observer) WaitStarted(string) { o.waiters.Inc() }

// WaitEnded implements lockkit.Observer.
func (o *Observer) WaitEnded(_ string, waited time.Duration, err error) {
	o.waiters.Dec()
	o.waitTime.Observe(waited.Seconds())
	switch {
	case err == nil:
		o.acquired.Inc()
		o.held.Inc()
	case errors.Is(err, lockkit.ErrBusy):
		o.busy.Inc()
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded), errors.Is(err, lockkit.ErrClosed):
		o.cancelled.Inc()
	default:
		o.unavailable.Inc()
	}
}

// HoldEnded implements lockkit.Observer.
func (o *Observer) HoldEnded(_ string, held time.Duration, lost bool) {
	o.held.Dec()
	o.holdTime.Observe(held.Seconds())
	if lost {
		o.losses.Inc()
	}
}

// Renewed implements lockkit.Observer.
func (o *Observer) Renewed(_ string, err error) {
	if err != nil {
		o.notRenewed.Inc()
		return
	}
	o.renewed.Inc()
}
