package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/go-zookeeper/zk"
	"github.com/redis/go-redis/v9"
	"gorm.io/gorm"

	"github.com/seckill/seckill/internal/database"
)

type order struct {
	ID        string    `json:"id"`
	ProductID string    `json:"product_id"`
	BuyerID   string    `json:"buyer_id"`
	Quantity  int       `json:"quantity"`
	Amount    int       `json:"amount"`
	Status    string    `json:"status"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
}

func newOrder(productID, buyerID string) order {
	id, now := database.NewID()
	return order{id, productID, buyerID, 1, price, "pending", now.Time, now.Add(holdFor)}
}

const (
	orderColumns = "id, product_id, buyer_id, idempotency_key, seckill, quantity, amount, buyer_limit, placed_version, " +
		"status, created_at, expires_at, updated_at"
	orderMarks  = "?,?,?,?,?,?,?,?,?,?,?,?,?"
	insertOrder = "INSERT INTO orders (" + orderColumns + ") VALUES (" + orderMarks + ")"
)

// values use the product as the key, so the unique index gives a rival "one for each buyer" without a read.
func (o order) values() []any {
	return []any{
		o.ID, o.ProductID, o.BuyerID, o.ProductID, true, o.Quantity, o.Amount, 1, 0,
		o.Status, o.CreatedAt.UnixMicro(), o.ExpiresAt.UnixMicro(), o.CreatedAt.UnixMicro(),
	}
}

// seller returns the function by which a design takes a unit and stores its order.
func (r rival) seller(chosen design) (func(order) error, error) {
	store, err := url.Parse(r.lockURL)
	if err != nil {
		return nil, err
	}
	cache := redis.NewClient(&redis.Options{Addr: store.Host})
	switch chosen {
	case gormUpdate:
		return r.sellWithGorm, nil
	case rawUpdate:
		return r.sellInOneRoundTrip, nil
	case luaDecrement:
		return r.sellFromCache(cache), nil
	case redsyncLock:
		locks := redsync.New(goredis.NewPool(cache))
		return func(o order) error {
			mutex := locks.NewMutex("product/"+o.ProductID, redsync.WithTries(1<<20)) // waiters poll, every 50 to 250 ms
			return r.sellUnderLock(o, mutex.Lock, func() error { _, err := mutex.Unlock(); return err })
		}, nil
	case zooKeeperLock:
		conn, _, err := zk.Connect([]string{store.Host}, 5*time.Second, zk.WithLogInfo(false))
		root := fmt.Sprintf("/rival-%x/", r.dbURL[len(r.dbURL)-8:]) // apart from the sessions of earlier runs, which are still expiring
		return func(o order) error {
			lock := zk.NewLock(conn, root+o.ProductID, zk.WorldACL(zk.PermAll))
			return r.sellUnderLock(o, lock.Lock, lock.Unlock)
		}, err
	default:
		return nil, fmt.Errorf("there is no design %q", chosen)
	}
}

// sellUnderLock is the textbook: lock, read, write in a transaction, unlock.
func (r rival) sellUnderLock(o order, lock, unlock func() error) (err error) {
	if err := lock(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	var stock int
	if err := r.db.SQL.QueryRow("SELECT stock FROM products WHERE id = ?", o.ProductID).Scan(&stock); err != nil {
		return err
	}
	if stock < 1 {
		return errRefused
	}
	return r.db.Gorm.Transaction(func(tx *gorm.DB) error {
		if err := tx.Exec("UPDATE products SET stock = ? WHERE id = ?", stock-1, o.ProductID).Error; err != nil {
			return err
		}
		return tx.Exec(insertOrder, o.values()...).Error
	})
}

// sellWithGorm inserts first, so that it holds the product's row for as short a time as it can.
func (r rival) sellWithGorm(o order) error {
	return r.db.Gorm.Transaction(func(tx *gorm.DB) error {
		if err := tx.Exec(insertOrder, o.values()...).Error; err != nil {
			return err
		}
		taken := tx.Table("products").Where("id = ? AND stock > 0", o.ProductID).Update("stock", gorm.Expr("stock - 1"))
		if taken.Error == nil && taken.RowsAffected == 0 {
			return errRefused
		}
		return taken.Error
	})
}

func (r rival) sellInOneRoundTrip(o order) error {
	const script = "BEGIN; UPDATE products SET stock = stock - 1 WHERE id = ? AND stock > 0; " +
		"INSERT INTO orders (" + orderColumns + ") SELECT " + orderMarks + " FROM DUAL WHERE (@sold := ROW_COUNT()) = 1; " +
		"COMMIT; SELECT @sold"
	var sold bool
	err := r.db.SQL.QueryRow(script, append([]any{o.ProductID}, o.values()...)...).Scan(&sold)
	if err == nil && !sold {
		return errRefused
	}
	return err
}

// sellFromCache keeps the stock in Redis. A crash between its two steps loses a unit for good.
func (r rival) sellFromCache(cache *redis.Client) func(order) error {
	take := redis.NewScript(`if tonumber(redis.call("GET", KEYS[1])) < 1 then return 0 end redis.call("DECR", KEYS[1]) return 1`)
	return func(o order) error {
		taken, err := take.Run(context.Background(), cache, []string{stockKey(o.ProductID)}).Bool()
		if err != nil {
			return err
		}
		if !taken {
			return errRefused
		}
		_, err = r.db.SQL.Exec(insertOrder, o.values()...)
		return err
	}
}

func stockKey(productID string) string { return "stock/" + productID }

func (t *trial) seedCache(ctx context.Context, products, stock int) error {
	stocks := make(map[string]any, products)
	for n := range products {
		stocks[stockKey(productID(n))] = stock
	}
	return t.cache.MSet(ctx, stocks).Err()
}

func (t *trial) expectCached(ctx context.Context, products, want int) error {
	left := 0
	for n := range products {
		stock, err := t.cache.Get(ctx, stockKey(productID(n))).Int()
		if err != nil {
			return err
		}
		left += stock
	}
	if left != want {
		return fmt.Errorf("the stock in Redis is %d, not %d", left, want)
	}
	return nil
}
