package payment_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/database/databasetest"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/payment"
)

func newLedger(t *testing.T, db *database.DB) *payment.Service {
	t.Helper()
	ledger := payment.New(groupcommit.Config{DB: db, Lock: groupcommit.NoLock, MaxGroup: 1000, MaxWaiting: 4096})
	t.Cleanup(ledger.Close)
	return ledger
}

func TestRandomTransfersKeepTheLedgerBalanced(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		db := databasetest.Open(t, url)
		ledgers := []*payment.Service{newLedger(t, db), newLedger(t, db)}
		for id := range 4 {
			if _, err := ledgers[0].Open(t.Context(), fmt.Sprint(id), 100); err != nil {
				t.Fatal(err)
			}
		}
		random := rand.New(rand.NewPCG(7, 7))
		var (
			callers sync.WaitGroup
			mu      sync.Mutex
			made    = map[string]bool{}
		)
		for range 300 {
			// One caller and few keys, so that keys collide within a group, across groups and across instances.
			key, from := payment.Key{Caller: "root", Value: fmt.Sprint(random.IntN(150))}, random.IntN(4)
			ledger, to, amount := ledgers[random.IntN(2)], (from+1+random.IntN(3))%4, 30*(1+random.Int64N(2))
			callers.Go(func() {
				receipt, err := ledger.Transfer(t.Context(), key, fmt.Sprint(from), fmt.Sprint(to), amount)
				if code := refusal.CodeOf(err); err != nil && code != refusal.InsufficientFunds && code != refusal.IdempotencyMismatch {
					t.Error(err)
				}
				mu.Lock()
				defer mu.Unlock()
				if err == nil && !receipt.Replayed {
					made[receipt.Transfer.ID] = true
				}
			})
		}
		callers.Wait()
		for query, want := range map[string]int{
			"SELECT COUNT(*) FROM transfers WHERE kind = 'transfer'":                                                              len(made),
			"SELECT SUM(amount) FROM entries":                                                                                     0,
			"SELECT SUM(balance) FROM accounts WHERE id <> 'shop/funding'":                                                        400,
			"SELECT COUNT(*) FROM accounts WHERE balance < 0 AND id <> 'shop/funding'":                                            0,
			"SELECT COUNT(*) FROM accounts WHERE balance <> (SELECT COALESCE(SUM(amount), 0) FROM entries WHERE account_id = id)": 0,
		} {
			if got := databasetest.Number(t, db, query); got != int64(want) || len(made) == 0 {
				t.Errorf("after %d transfers, %s gives %d, want %d", len(made), query, got, want)
			}
		}
	})
}

func TestAnAttemptToChargeHasOneOutcomeAndOneRefund(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		ledger := newLedger(t, databasetest.Open(t, url))
		charge := func(attempt int64, want payment.Status) string {
			t.Helper()
			receipt, err := ledger.Charge(t.Context(), "order", attempt, "ann", 70)
			if err != nil || receipt.Transfer.Status != want {
				t.Fatalf("attempt %d: %+v, %v; want %s", attempt, receipt, err, want)
			}
			return receipt.Transfer.ID
		}
		balance := func(want int64) {
			t.Helper()
			if account, err := ledger.Account(t.Context(), "ann"); err != nil || account.Balance != want {
				t.Fatalf("%+v, %v; want %d", account, err, want)
			}
		}
		declined := charge(1, payment.Declined)
		if _, err := ledger.Open(t.Context(), "ann", 200); err != nil {
			t.Fatal(err)
		}
		charge(1, payment.Declined)
		completed := charge(2, payment.Completed)
		charge(2, payment.Completed)
		balance(130)

		if _, err := ledger.Refund(t.Context(), declined); refusal.CodeOf(err) != refusal.NotFound {
			t.Errorf("refunding a declined charge: %v", err)
		}
		for i := range 2 {
			if receipt, err := ledger.Refund(t.Context(), completed); err != nil || receipt.Replayed != (i == 1) {
				t.Fatal(receipt, err)
			}
			balance(200)
		}
	})
}

func TestTheMoneyInTheLedgerCannotOverflow(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		db := databasetest.Open(t, url)
		if _, err := db.SQL.ExecContext(t.Context(), "UPDATE accounts SET balance = ? WHERE id = ?", int64(5-math.MaxInt64), payment.Funding); err != nil {
			t.Fatal(err)
		}
		ledger := newLedger(t, db)
		if _, err := ledger.Open(t.Context(), "ann", 5); err != nil {
			t.Fatal(err)
		}
		if _, err := ledger.Deposit(t.Context(), payment.Key{Caller: "root", Value: "k"}, "ann", 1); refusal.CodeOf(err) != refusal.InvalidRequest {
			t.Errorf("one unit too many: %v", err)
		}
	})
}
