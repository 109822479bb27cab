package services

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics have no label that a client can choose, so their number is bounded.
type metrics struct {
	registry      *prometheus.Registry
	requests      *prometheus.CounterVec
	latency       *prometheus.HistogramVec
	groupSize     prometheus.Histogram
	fenceRefusals prometheus.Counter
	unitsSold     prometheus.Counter
	jobRuns       *prometheus.CounterVec
	discrepancies prometheus.Counter
}

func newMetrics() *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	register := promauto.With(registry)
	return &metrics{
		registry: registry,
		requests: register.NewCounterVec(prometheus.CounterOpts{
			Name: "seckill_requests_total", Help: "Requests by route, HTTP status and outcome, which is ok or an error's code.",
		}, []string{"route", "status", "outcome"}),
		latency: register.NewHistogramVec(prometheus.HistogramOpts{
			Name: "seckill_request_duration_seconds", Help: "Time to answer a request.", Buckets: prometheus.ExponentialBuckets(0.001, 2, 15),
		}, []string{"route"}),
		groupSize: register.NewHistogram(prometheus.HistogramOpts{
			Name: "seckill_group_size", Help: "Requests committed in one hold of a lock.", Buckets: prometheus.ExponentialBuckets(1, 2, 11),
		}),
		fenceRefusals: register.NewCounter(prometheus.CounterOpts{
			Name: "seckill_fence_refusals_total", Help: "Writes refused and retried because their row had changed since it was read.",
		}),
		unitsSold: register.NewCounter(prometheus.CounterOpts{
			Name: "seckill_units_sold_total", Help: "Units in the new orders that this instance acknowledged.",
		}),
		jobRuns: register.NewCounterVec(prometheus.CounterOpts{
			Name: "seckill_job_runs_total", Help: "Ticks of scheduled jobs that this instance ran, by outcome: ok or failed.",
		}, []string{"task", "outcome"}),
		discrepancies: register.NewCounter(prometheus.CounterOpts{
			Name: "seckill_discrepancies_total", Help: "Disagreements between an order and the ledger that this instance found.",
		}),
	}
}

func (m *metrics) watch(h *health) {
	flag := func(name, help string, holds func() bool) {
		promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 {
			if holds() {
				return 1
			}
			return 0
		})
	}
	flag("seckill_database_up", "1 while the database answers.", h.databaseUp)
	flag("seckill_lock_store_up", "1 while the lock store answers.", h.lockStoreUp)
	flag("seckill_degraded", "1 while local locks and the fence stand in for the lock store.", h.degraded)
}
