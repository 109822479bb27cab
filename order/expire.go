package order

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/database"
)

const (
	// A round is short, since buyers of the same product wait behind it.
	expiryRound = 4000
	expiryBatch = 1000
	// A product whose lock is stuck is left for the next run, so that it does not hold up the others.
	expiryPatience = 2 * time.Second
	jobParallelism = 256
)

// Expire closes the pending orders whose hold has lapsed, and returns their stock.
func (s *Service) Expire(ctx context.Context) error {
	var (
		failed error
		stuck  = []string{""} // an empty list is not valid SQL
	)
	for {
		var due []struct{ ID, ProductID string }
		err := s.db.Indexed(ctx, "orders", "orders_by_status").Select("id, product_id").
			Where("status = ? AND expires_at <= ? AND product_id NOT IN ?", string(Pending), database.Now(), stuck).
			Order("expires_at").Limit(expiryRound).Scan(&due).Error
		if err != nil {
			return err
		}
		byProduct := map[string][]string{}
		for _, o := range due {
			byProduct[o.ProductID] = append(byProduct[o.ProductID], o.ID)
		}
		for productID, err := range s.expireAll(ctx, byProduct) {
			stuck, failed = append(stuck, productID), err
		}
		if len(due) < expiryRound {
			return failed
		}
	}
}

// expireAll expires each product's orders, and returns the products for which it could not.
func (s *Service) expireAll(ctx context.Context, byProduct map[string][]string) map[string]error {
	var (
		group    errgroup.Group
		mu       sync.Mutex
		failures = map[string]error{}
	)
	group.SetLimit(jobParallelism)
	for productID, orderIDs := range byProduct {
		for batch := range slices.Chunk(orderIDs, expiryBatch) {
			group.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, expiryPatience)
				defer cancel()
				if _, err := s.take(ctx, expire, productID, batch...); err != nil {
					mu.Lock()
					defer mu.Unlock()
					failures[productID] = err
				}
				return nil
			})
		}
	}
	_ = group.Wait() // failures has them
	return failures
}
