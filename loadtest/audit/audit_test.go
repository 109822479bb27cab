package audit_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/loadtest/audit"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

// soundShop has had a bit of everything. Of 10 + 2 mugs, 5 are in live orders:
//
//	o1 ann  paid from her account     o4 cy   bought 2 when the limit was 2; it is 1 now
//	o2 bob  cancelled                 o5 dee  refunded
//	o3 bob  pending, after a decline  o6 eve  paying, and already charged
const soundShop = `
INSERT INTO products (id, serial, name, price, initial_stock, stock, per_buyer_limit, hold_seconds, version, created_at)
	VALUES ('mug', 's', 'Mug', 5, 10, 7, 1, 900, 10, 0);
INSERT INTO restocks VALUES ('admin', 'k', 'r1', 'mug', 2);
INSERT INTO orders (id, product_id, buyer_id, idempotency_key, seckill, quantity, amount, buyer_limit, placed_version, status, charge_id, created_at, expires_at, updated_at) VALUES
	('o1', 'mug', 'ann', 'a', 1, 1, 5, 1, 1, 'paid', 'c1', 0, 0, 0),
	('o2', 'mug', 'bob', 'a', 1, 1, 5, 1, 2, 'cancelled', NULL, 0, 0, 0),
	('o3', 'mug', 'bob', 'b', 1, 1, 5, 1, 4, 'pending', NULL, 0, 0, 0),
	('o4', 'mug', 'cy', NULL, 0, 2, 10, 2, 5, 'pending', NULL, 0, 0, 0),
	('o5', 'mug', 'dee', NULL, 0, 1, 5, 1, 7, 'refunded', 'c5', 0, 0, 0),
	('o6', 'mug', 'eve', NULL, 0, 1, 5, 1, 10, 'paying', NULL, 0, 0, 0);
INSERT INTO movements VALUES
	('mug', 1, 'o1', 'order', -1, 9, 1, 'a', 100, 200), ('mug', 2, 'o2', 'order', -1, 8, 2, 'b', 300, 400),
	('mug', 3, 'o2', 'cancel', 1, 9, 3, 'a', 0, 0), ('mug', 4, 'o3', 'order', -1, 8, 4, 'a', 0, 0),
	('mug', 5, 'o4', 'order', -2, 6, 5, 'a', 0, 0), ('mug', 7, 'o5', 'order', -1, 5, 6, 'a', 0, 0),
	('mug', 8, 'o5', 'refund', 1, 6, 7, 'a', 0, 0), ('mug', 9, 'r1', 'restock', 2, 8, 8, 'a', 0, 0),
	('mug', 10, 'o6', 'order', -1, 7, 9, 'a', 0, 0);
INSERT INTO accounts VALUES ('ann', 0, 0, 0), ('bob', 0, 0, 0), ('dee', 0, 0, 0), ('eve', 0, 0, 0);
INSERT INTO transfers VALUES ('c3', 'charge', 'declined', 'order', 'c3', 'bob', 'shop/sales', 5, 'o3', 0, 0)`

func soundLedger() string {
	return move("t1", "opening", "shop/funding", "ann", 20, "") + move("t2", "opening", "shop/funding", "dee", 5, "") +
		move("t3", "transfer", "ann", "eve", 5, "") + move("c1", "charge", "ann", "shop/sales", 5, "o1") +
		move("c5", "charge", "dee", "shop/sales", 5, "o5") + move("r5", "refund", "shop/sales", "dee", 5, "o5") +
		move("c6", "charge", "eve", "shop/sales", 5, "o6")
}

// move is the SQL of a well-formed transfer.
func move(id, kind, from, to string, amount int, order string) string {
	return fmt.Sprintf(`;
		INSERT INTO transfers VALUES ('%[1]s', '%[2]s', 'completed', 'x', '%[1]s', '%[3]s', '%[4]s', %[5]d, NULLIF('%[6]s', ''), 0, 0);
		INSERT INTO entries VALUES ('%[3]s', '%[1]s', -%[5]d), ('%[4]s', '%[1]s', %[5]d);
		UPDATE accounts SET balance = balance - %[5]d WHERE id = '%[3]s';
		UPDATE accounts SET balance = balance + %[5]d WHERE id = '%[4]s'`, id, kind, from, to, amount, order)
}

func open(tb testing.TB, url string, schemas ...database.Schema) *database.DB {
	tb.Helper()
	db, err := database.Open(tb.Context(), url, database.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = db.Close() })
	for _, schema := range schemas {
		if err := db.Migrate(tb.Context(), schema); err != nil {
			tb.Fatal(err)
		}
	}
	return db
}

func execute(tb testing.TB, db *database.DB, script string) {
	tb.Helper()
	for statement := range strings.SplitSeq(script, ";") {
		if strings.TrimSpace(statement) == "" {
			continue
		}
		if _, err := db.SQL.ExecContext(tb.Context(), statement); err != nil {
			tb.Fatalf("%s: %v", statement, err)
		}
	}
}

// onEachDatabase gives a test the function that resets its database to the sound shop and then runs a script.
func onEachDatabase(t *testing.T, test func(t *testing.T, stores audit.Stores, plant func(*testing.T, string))) {
	for name, url := range map[string]func(testing.TB) string{"sqlite": sandboxtest.SQLite, "mysql": sandboxtest.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			db := open(t, url(t), database.Shop, database.Payment)
			// The audit must not lean on the indexes that should make a repeated key impossible.
			execute(t, db, map[string]string{
				"sqlite": `DROP INDEX orders_by_key; DROP INDEX transfers_by_key`,
				"mysql":  `DROP INDEX orders_by_key ON orders; DROP INDEX transfers_by_key ON transfers`,
			}[name])
			test(t, audit.Stores{Shop: db.SQL, Payment: db.SQL}, func(t *testing.T, script string) {
				t.Helper()
				execute(t, db, `DELETE FROM products; DELETE FROM restocks; DELETE FROM orders; DELETE FROM movements;
					DELETE FROM transfers; DELETE FROM entries; DELETE FROM accounts WHERE id NOT LIKE 'shop/%'; UPDATE accounts SET balance = 0;`+
					soundShop+soundLedger()+";"+script)
			})
		})
	}
}

func expect(t *testing.T, violations []audit.Violation, rule audit.Rule, words string) {
	t.Helper()
	if !slices.ContainsFunc(violations, func(v audit.Violation) bool { return v.Rule == rule && strings.Contains(v.Detail, words) }) {
		t.Errorf("got %q, want a violation of %s that says %q", violations, rule, words)
	}
	if slices.ContainsFunc(violations, func(v audit.Violation) bool { return v.Rule != rule }) {
		t.Errorf("got %q, want only violations of %s", violations, rule)
	}
}

func TestSoundShopPasses(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, stores audit.Stores, plant func(*testing.T, string)) {
		plant(t, `UPDATE orders SET status = 'paid', payment_reference = 'card' WHERE id = 'o4'`)
		report, err := stores.Check(t.Context())
		if err != nil || len(report.Violations) > 0 || report.Orders != 6 || report.Transfers != 8 || report.Unsettled != 1 {
			t.Errorf("Check = %+v, %v", report, err)
		}
		if race, err := stores.FindRace(t.Context(), "mug"); race != nil || err != nil {
			t.Errorf("FindRace = %+v, %v", race, err)
		}
	})
}

func TestEachPlantedViolationIsCaught(t *testing.T) {
	plants := []struct {
		name   string
		rule   audit.Rule
		words  string
		script string
	}{
		{"lost update", audit.RuleStock, "supplied with 12 units, but 5 are in live orders and 8 in stock", `UPDATE products SET stock = 8`},
		{"lost order", audit.RuleStock, "4 are in live orders", `DELETE FROM orders WHERE id = 'o3'`},
		{"stock not returned", audit.RuleStock, "3 are in live orders", `UPDATE orders SET status = 'expired' WHERE id = 'o4'`},
		{"lost restock", audit.RuleStock, "supplied with 10", `DELETE FROM restocks`},
		{"negative stock that adds up", audit.RuleStock, "-1 in stock", `UPDATE products SET initial_stock = 2, stock = -1`},
		{"lost movement", audit.RuleStock, "movements", `DELETE FROM movements WHERE version = 5`},
		{"no such product", audit.RuleStock, "does not exist", `DELETE FROM products`},
		{"one order over its limit", audit.RuleLimit, `o4 gave buyer "cy" 2 units`, `UPDATE orders SET buyer_limit = 1 WHERE id = 'o4'`},
		{"two orders over the limit", audit.RuleLimit, `o6 gave buyer "cy" 3 units`, `UPDATE orders SET buyer_id = 'cy', buyer_limit = 2 WHERE id = 'o6'`},
		{"over the limit until a cancellation", audit.RuleLimit, "o3", `UPDATE movements SET version = 6 WHERE kind = 'cancel'`},
		{"second seckill order", audit.RuleLimit, "seckill order o6", `UPDATE orders SET buyer_id = 'cy', buyer_limit = 0, seckill = 1 WHERE id = 'o6'`},
		{"one key, two orders", audit.RuleKey, "2 orders", `UPDATE orders SET idempotency_key = 'a' WHERE id = 'o3'`},
		{"one key, two transfers", audit.RuleKey, "2 transfers", `UPDATE transfers SET idempotency_key = 't1' WHERE id = 't2'`},
		{"overdraft", audit.RuleLedger, `"bob" is overdrawn`, move("t9", "transfer", "bob", "ann", 1, "")},
		{"balance without entries", audit.RuleLedger, "balance of 11", `UPDATE accounts SET balance = 11 WHERE id = 'ann'`},
		{"money from nowhere", audit.RuleLedger, "sum to 3, not to zero", `INSERT INTO entries VALUES ('bob', 't3', 3); UPDATE accounts SET balance = 3 WHERE id = 'bob'`},
		{"entries of another amount", audit.RuleLedger, "transfer t3 of 4", `UPDATE transfers SET amount = 4 WHERE id = 't3'`},
		{"entries of no transfer", audit.RuleLedger, "part of no transfer", `DELETE FROM transfers WHERE id = 't3'`},
		{"entries of no account", audit.RuleLedger, `"ann", which does not exist`, `DELETE FROM accounts WHERE id = 'ann'`},
		{"declined, yet moved", audit.RuleLedger, "is declined", `UPDATE transfers SET status = 'declined' WHERE id = 'c6'`},
		{"paid with no charge", audit.RuleCharge, "o4 was paid and costs 10, but has 0", `UPDATE orders SET status = 'paid', charge_id = 'c4' WHERE id = 'o4'`},
		{"charged twice", audit.RuleCharge, "has 2 charges", move("c9", "charge", "ann", "shop/sales", 5, "o1")},
		{"charged another amount", audit.RuleCharge, "costs 6", `UPDATE orders SET amount = 6 WHERE id = 'o1'`},
		{"charged to another buyer", audit.RuleCharge, `paid by "zed"`, `UPDATE orders SET buyer_id = 'zed' WHERE id = 'o1'`},
		{"paid and refunded", audit.RuleCharge, "0 in all", move("r1", "refund", "shop/sales", "ann", 5, "o1")},
		{"cancelled and charged", audit.RuleCharge, "o2", move("c9", "charge", "ann", "shop/sales", 5, "o2")},
		{"pending and charged", audit.RuleCharge, "o6", `UPDATE orders SET status = 'pending' WHERE id = 'o6'`},
		{"refunded twice", audit.RuleCharge, "-5 was charged", move("r9", "refund", "shop/sales", "dee", 5, "o5")},
		{"charged for no order", audit.RuleCharge, "o0", move("c9", "charge", "ann", "shop/sales", 5, "o0")},
	}
	onEachDatabase(t, func(t *testing.T, stores audit.Stores, plant func(*testing.T, string)) {
		for _, p := range plants {
			t.Run(p.name, func(t *testing.T) {
				plant(t, p.script)
				report, err := stores.Check(t.Context())
				if err != nil {
					t.Fatal(err)
				}
				expect(t, report.Violations, p.rule, p.words)
			})
		}
	})
}

func TestManyViolationsAreCountedNotListed(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, stores audit.Stores, plant func(*testing.T, string)) {
		plant(t, `UPDATE accounts SET balance = balance + 1`)
		report, err := stores.Check(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		expect(t, report.Violations, audit.RuleLedger, "and 1 more")
	})
}

func TestRaceIsTwoOrdersWithOneVersion(t *testing.T) {
	onEachDatabase(t, func(t *testing.T, stores audit.Stores, plant func(*testing.T, string)) {
		plant(t, `UPDATE movements SET version = 1, stock_after = 9, read_at = 150 WHERE version = 2`)
		race, err := stores.FindRace(t.Context(), "mug")
		if err != nil || race == nil {
			t.Fatalf("FindRace = %v, %v", race, err)
		}
		describe := func(w audit.Writer) string {
			return fmt.Sprintln(w.Order, w.Buyer, w.Instance, w.StockRead, w.StockWritten, w.ReadAt.UnixMicro(), w.WrittenAt.UnixMicro())
		}
		if got, want := describe(race.First)+describe(race.Second), "o1 ann a 10 9 100 200\no2 bob b 10 9 150 400\n"; got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	})
}

func TestLoneDatabaseMayHoldHalfTheTables(t *testing.T) {
	shop, ledger := open(t, sandboxtest.Database(t), database.Shop), open(t, sandboxtest.SQLite(t), database.Payment)
	empty := open(t, sandboxtest.Database(t))
	check := func(shop, payment *database.DB) (audit.Report, error) {
		return audit.Stores{Shop: shop.SQL, Payment: payment.SQL}.Check(t.Context())
	}
	if report, err := check(shop, shop); err != nil || !report.NoLedger {
		t.Errorf("the shop alone: %+v, %v", report, err)
	}
	if report, err := check(ledger, ledger); err != nil || !report.NoShop {
		t.Errorf("the ledger alone: %+v, %v", report, err)
	}
	for name, pair := range map[string][2]*database.DB{"empty": {empty, empty}, "swapped": {ledger, shop}, "wrong ledger": {shop, empty}} {
		if _, err := check(pair[0], pair[1]); err == nil {
			t.Errorf("%s: passed", name)
		}
	}
	tables, _, _ := strings.Cut(soundShop, "INSERT INTO accounts")
	execute(t, shop, tables)
	if _, err := check(shop, shop); err == nil || !strings.Contains(err.Error(), "--payment-db") {
		t.Errorf("with charged orders and no ledger: %v", err)
	}
}
