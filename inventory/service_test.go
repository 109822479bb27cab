package inventory_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/database/databasetest"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/inventory"
)

func TestRacingRestocksAndEditsEachCountOnceAndTheMovementsAddUp(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		config := groupcommit.Config{DB: databasetest.Open(t, url), Lock: groupcommit.NoLock, MaxGroup: 1000, MaxWaiting: 1000}
		instances := []*inventory.Service{inventory.New(config), inventory.New(config)}
		for _, instance := range instances {
			defer instance.Close()
		}
		if _, err := instances[0].Create(t.Context(), "p", 3, inventory.Terms{Name: "p", HoldSeconds: 1}); err != nil {
			t.Fatal(err)
		}
		var admins errgroup.Group
		for i := range 40 {
			admins.Go(func() error { // both instances get each key
				_, err := instances[i%2].Restock(t.Context(), inventory.Restock{ProductID: "p", Quantity: 5, Caller: "root", IdempotencyKey: fmt.Sprint(i / 2)})
				return err
			})
			admins.Go(func() error {
				_, err := instances[i%2].Edit(t.Context(), "p", func(terms *inventory.Terms) { terms.Price++ })
				return err
			})
		}
		if err := admins.Wait(); err != nil {
			t.Fatal(err)
		}
		if product, err := instances[1].Get(t.Context(), "p"); err != nil || product.Stock != 103 || product.Price != 40 {
			t.Errorf("%+v, %v; want a stock of 103 and a price of 40", product, err)
		}

		stock := int64(3)
		for paging := (database.Paging{Limit: 7}); ; {
			page, err := instances[0].Movements(t.Context(), "p", paging)
			if err != nil {
				t.Fatal(err)
			}
			for _, m := range page.Items {
				if stock += m.Quantity; m.StockAfter != stock {
					t.Fatalf("%+v, want %d after it", m, stock)
				}
			}
			if paging.Cursor = page.Next; page.Next == "" {
				break
			}
		}
		if stock != 103 {
			t.Errorf("the movements add up to %d", stock)
		}
	})
}

func TestAnOverlongIDNeverReachesASharedQuery(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		db := databasetest.Open(t, url)
		products := inventory.New(groupcommit.Config{DB: db, Lock: groupcommit.NoLock, MaxGroup: 1, MaxWaiting: 4})
		defer products.Close()
		_ = db.Close() // any query now fails
		id := strings.Repeat("x", 16<<10)
		_, getting := products.Get(t.Context(), id)
		_, editing := products.Edit(t.Context(), id, func(*inventory.Terms) {})
		_, restocking := products.Restock(t.Context(), inventory.Restock{ProductID: id, Quantity: 1, Caller: "root", IdempotencyKey: "k"})
		for _, err := range []error{getting, editing, restocking} {
			if code := refusal.CodeOf(err); code != refusal.NotFound && code != refusal.InvalidRequest || len(err.Error()) > 300 {
				t.Errorf("got %.300v", err)
			}
		}
	})
}
