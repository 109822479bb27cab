package services

import (
	"context"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/schedule"
	"github.com/seckill/seckill/order"
)

// commitLag is longer than any request waits, so rows stamped before it are all visible.
const commitLag = 20 * time.Second

func (s *service) orderJobs(orders *order.Service) []schedule.Job {
	jobs := []schedule.Job{
		sweep("expiry", orders.Expire),
		{Name: "report", Every: s.ReportEvery, Lag: commitLag,
			Run: func(ctx context.Context, since, until time.Time) (*database.Rows, error) {
				return orders.Report(ctx, since, until, s.ReportEvery)
			}},
	}
	if s.PaymentURL == "" {
		return jobs
	}
	orders.OnDiscrepancy = func(d order.Discrepancy) {
		s.metrics.discrepancies.Inc()
		s.Log.Error("an order and the ledger disagree", "order_id", d.OrderID, "expected", d.Expected, "charged", d.Charged)
	}
	return append(jobs,
		sweep("settlement", orders.Settle),
		schedule.Job{Name: "reconciliation", Every: 10 * time.Second, Lag: commitLag, Repeatable: true,
			Run: func(ctx context.Context, since, until time.Time) (*database.Rows, error) {
				return nil, orders.Reconcile(ctx, since, until)
			}},
	)
}

// sweep is a job that finds what is due by itself, and commits as it goes.
func sweep(name string, work func(context.Context) error) schedule.Job {
	return schedule.Job{Name: name, Every: time.Second, Repeatable: true,
		Run: func(ctx context.Context, _, _ time.Time) (*database.Rows, error) { return nil, work(ctx) }}
}

func (s *service) jobRunner() schedule.Runner {
	runner := schedule.Runner{
		DB:      s.db,
		TryLock: func(context.Context, string) (func(), bool) { return func() {}, true },
		Ran: func(job string, err error) {
			outcome := "ok"
			if err != nil {
				outcome = "failed"
				s.Log.Warn("a job failed and will be tried again", "job", job, "error", describe(err))
			}
			s.metrics.jobRuns.WithLabelValues(job, outcome).Inc()
		},
	}
	if s.locks != nil {
		runner.TryLock = s.locks.TryLock
	}
	return runner
}
