package services

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/lockguard"
	"github.com/seckill/seckill/internal/schedule"
	"github.com/seckill/seckill/internal/storeurl"
	"github.com/seckill/seckill/inventory"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/lockprom"
	"github.com/seckill/seckill/lockkit/lockurl"
	"github.com/seckill/seckill/lockkit/memlock"
	"github.com/seckill/seckill/order"
	"github.com/seckill/seckill/payment"
)

// service is one running instance.
type service struct {
	Config
	metrics *metrics
	db      *database.DB
	locks   *lockguard.Guard // nil with NoLock
	router  *router
	jobs    []schedule.Job
	closers []func() // run in reverse
}

// Run serves until ctx ends. It then finishes the requests that it has accepted and releases its locks.
func Run(ctx context.Context, config Config) error {
	if err := config.check(); err != nil {
		return err
	}
	s := &service{Config: config, metrics: newMetrics()}
	s.router = newRouter(config, s.metrics)
	defer s.close()
	for _, open := range []func(context.Context) error{s.openLocks, s.openDatabase, s.openShop} {
		if err := open(ctx); err != nil {
			return err
		}
	}
	health := &health{db: s.db, locks: s.locks}
	s.router.operations(health)
	s.metrics.watch(health)

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.Listen)
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	s.Log.Info("serving", "address", listener.Addr().String(), "lock", storeurl.Redact(s.LockURL), "fence", s.Fence)

	var background sync.WaitGroup
	defer background.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	background.Go(func() { health.watchDatabase(ctx, s.Log) })
	for _, job := range s.jobs {
		background.Go(func() { s.jobRunner().Run(ctx, job) })
	}
	return serveUntil(ctx, listener, s.router.engine, s.Log)
}

func (s *service) close() {
	for _, closer := range slices.Backward(s.closers) {
		closer()
	}
}

// openLocks does not wait for the store, so that an instance can start during an outage.
func (s *service) openLocks(context.Context) error {
	if strings.EqualFold(strings.TrimSpace(s.LockURL), NoLock) {
		return nil
	}
	store, err := lockurl.New(s.LockURL, lockkit.WithLease(s.Lease), lockkit.WithLogger(s.Log), lockkit.WithObserver(lockprom.New(s.metrics.registry)))
	if err != nil {
		return fmt.Errorf("--lock: %w", err)
	}
	var fallback *lockkit.Locker
	if s.Fence && !s.RefuseInOutage { // without the fence, local locks would oversell
		fallback = lockkit.New(memlock.New())
	}
	s.locks = lockguard.New(store, fallback, s.Log)
	s.closers = append(s.closers, func() { _ = s.locks.Close() }) // what it cannot release expires
	return nil
}

func (s *service) openDatabase(ctx context.Context) (err error) {
	if s.db, err = database.Open(ctx, s.DatabaseURL, database.Options{Lease: s.Lease}); err != nil {
		return err
	}
	s.closers = append(s.closers, func() { _ = s.db.Close() })
	if s.Name == Payment {
		return s.db.Migrate(ctx, database.Payment)
	}
	return s.db.Migrate(ctx, database.Shop)
}

func (s *service) openShop(context.Context) error {
	commits := groupcommit.Config{
		DB: s.db, Lock: groupcommit.NoLock, Unfenced: !s.Fence, MaxGroup: s.MaxGroup, MaxWaiting: s.MaxWaiting, Instance: s.Instance,
		Hooks: groupcommit.Hooks{
			Committed:    func(size int) { s.metrics.groupSize.Observe(float64(size)) },
			FenceRefused: s.metrics.fenceRefusals.Inc,
			Checkpoint:   s.Checkpoint,
		},
	}
	if s.locks != nil {
		commits.Lock = s.locks.Lock
	}
	switch s.Name {
	case Inventory:
		products := inventory.New(commits)
		s.closers = append(s.closers, products.Close)
		inventoryAPI{products}.mount(s.router)
	case Payment:
		ledger := payment.New(commits)
		s.closers = append(s.closers, ledger.Close)
		paymentAPI{ledger}.mount(s.router)
	case Order:
		var payments order.Payments
		if s.PaymentURL != "" {
			client, err := newPaymentClient(s.PaymentURL, s.Signer)
			if err != nil {
				return err
			}
			s.closers = append(s.closers, client.http.CloseIdleConnections)
			payments = client
		}
		orders := order.New(commits, payments)
		s.closers = append(s.closers, orders.Close)
		orderAPI{orders, s.metrics.unitsSold}.mount(s.router)
		s.jobs = s.orderJobs(orders)
	default:
		return fmt.Errorf("there is no service %q: choose order, inventory or payment", s.Name)
	}
	return nil
}
