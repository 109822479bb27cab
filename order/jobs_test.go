package order_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/database/databasetest"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/inventory"
	"github.com/seckill/seckill/order"
)

type shop struct {
	*testing.T
	config groupcommit.Config
	orders *order.Service
}

func newShop(t *testing.T, url string, stock int64, productIDs ...string) shop {
	t.Helper()
	s := shop{T: t, config: groupcommit.Config{DB: databasetest.Open(t, url), Lock: groupcommit.NoLock, MaxGroup: 1000, MaxWaiting: 4096}}
	s.orders = order.New(s.config, nil)
	t.Cleanup(s.orders.Close)
	products := inventory.New(s.config)
	defer products.Close()
	for _, id := range productIDs {
		if _, err := products.Create(t.Context(), id, stock, inventory.Terms{Name: id, Price: 10, HoldSeconds: 900}); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func (s shop) buy(productID string, count int) []order.Order {
	s.Helper()
	orders := make([]order.Order, count)
	var buyers errgroup.Group
	buyers.SetLimit(100)
	for i := range orders {
		buyers.Go(func() error {
			receipt, err := s.orders.Place(s.Context(), order.Purchase{ProductID: productID, BuyerID: fmt.Sprint(i), Quantity: 1})
			orders[i] = receipt.Order
			return err
		})
	}
	if err := buyers.Wait(); err != nil {
		s.Fatal(err)
	}
	return orders
}

func (s shop) exec(statement string, args ...any) {
	s.Helper()
	if _, err := s.config.DB.SQL.ExecContext(s.Context(), statement, args...); err != nil {
		s.Fatal(err)
	}
}

func (s shop) stock(id string) int64 {
	return databasetest.Number(s.T, s.config.DB, "SELECT stock FROM products WHERE id = ?", id)
}

func TestExpiryGoesOnPastAProductWhoseLockIsStuck(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		s := newShop(t, url, 200, "stuck", "free")
		s.buy("stuck", 5)
		orders := s.buy("free", 150)
		if _, err := s.orders.Confirm(t.Context(), orders[0], "root", "card"); err != nil {
			t.Fatal(err)
		}
		s.exec("UPDATE orders SET expires_at = 1 WHERE id <> ?", orders[1].ID)

		s.config.Lock = func(ctx context.Context, name string) (int64, func(), error) {
			if name == inventory.LockPrefix+"stuck" {
				return 0, nil, errors.New("stuck")
			}
			return groupcommit.NoLock(ctx, name)
		}
		hindered := order.New(s.config, nil)
		defer hindered.Close()
		if err := hindered.Expire(t.Context()); err == nil {
			t.Error("the stuck product was not reported")
		}
		databasetest.Eventually(t, "all but the paid order and the fresh one expired", func() bool { return s.stock("free") == 198 })

		databasetest.Eventually(t, "a later run succeeded", func() bool { return s.orders.Expire(t.Context()) == nil })
		if stuck, free := s.stock("stuck"), s.stock("free"); stuck != 200 || free != 198 {
			t.Errorf("the stocks are %d and %d, want 200 and 198", stuck, free)
		}
	})
}

func TestAReportCountsEachEventInItsOwnPeriod(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		s := newShop(t, url, 9, "p")
		noon := time.Date(2020, 1, 1, 12, 0, 0, 0, time.UTC)
		at := func(minutes int) database.Time { return database.At(noon.Add(time.Duration(minutes) * time.Minute)) }
		orders := s.buy("p", 3)
		const backdate = "UPDATE orders SET status = ?, created_at = ?, paid_at = ?, closed_at = ?, updated_at = ? WHERE id = ?"
		s.exec(backdate, "refunded", at(0), at(4), at(5), at(5), orders[0].ID)
		s.exec(backdate, "expired", at(-1), nil, at(9), at(9), orders[1].ID)
		s.exec(backdate, "cancelled", at(1), nil, at(10), at(10), orders[2].ID)

		rows, err := s.orders.Report(t.Context(), at(0).Time, at(10).Time, 5*time.Minute)
		if err = errors.Join(err, s.config.DB.Insert(t.Context(), rows)); err != nil {
			t.Fatal(err)
		}
		page, err := s.orders.SalesReports(t.Context(), "p", noon, database.Paging{Limit: 9})
		if err != nil || len(page.Items) != 2 {
			t.Fatal(page, err)
		}
		for i, want := range []order.SalesReport{
			{StartsAt: at(0), EndsAt: at(5), Orders: 2, Units: 2, Paid: 1, Revenue: 10},
			{StartsAt: at(5), EndsAt: at(10), Expired: 1, Refunded: 1, Revenue: -10},
		} {
			if want.ID, want.ProductID = page.Items[i].ID, "p"; page.Items[i] != want {
				t.Errorf("got %+v, want %+v", page.Items[i], want)
			}
		}
	})
}

// forgetful is a ledger that was restored from a backup older than every charge.
type forgetful struct{ order.Payments }

func (forgetful) Refund(context.Context, order.Order) (string, error) {
	return "", order.ErrContradicted
}

func (forgetful) NetCharges(context.Context, []string) (map[string]int64, error) {
	return map[string]int64{}, nil
}

func TestARefundThatTheLedgerContradictsIsRecordedOnce(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		s := newShop(t, url, 1, "p")
		id := s.buy("p", 1)[0].ID
		s.exec("UPDATE orders SET status = 'refunding', charge_id = 'c', updated_at = 1")
		orders := order.New(s.config, forgetful{})
		defer orders.Close()
		var found []order.Discrepancy
		orders.OnDiscrepancy = func(d order.Discrepancy) { found = append(found, d) }
		if err := errors.Join(orders.Settle(t.Context()), orders.Settle(t.Context())); err != nil {
			t.Fatal(err)
		}
		if len(found) != 1 || found[0].OrderID != id || found[0].Expected != 10 || found[0].Charged != 0 {
			t.Errorf("found %+v", found)
		}
	})
}
