package loadtest_test

import (
	"flag"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/internal/sleep"
	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/traffic"
)

// These measure the shop at its limits, on MySQL with each lock store. Run them with -benchtime 1x.

var keep = flag.String("keep", "", "a folder in which BenchmarkMillionOrders keeps its database for the next run")

func must[T any](value T, err error) func(*testing.B) T {
	return func(b *testing.B) T {
		b.Helper()
		if err != nil {
			b.Fatal(err)
		}
		return value
	}
}

func onEachLockStore(b *testing.B, measure func(b *testing.B, lockURL string)) {
	b.Run("redis", func(b *testing.B) { measure(b, sandboxtest.Redis(b)) })
	b.Run("zookeeper", func(b *testing.B) { measure(b, sandboxtest.ZooKeeper(b)) })
}

func startFleet(b *testing.B, databaseURL, lockURL string) *fleet.Fleet {
	f := must(fleet.Start(b.Context(), fleet.Config{
		Binary: sandboxtest.Binary(b), Database: databaseURL, Lock: fmt.Sprint(lockURL, "?namespace=", time.Now().UnixNano()),
		Orders: 3, Inventories: 1,
	}))(b)
	b.Cleanup(func() { _ = f.Close() })
	return f
}

const samplePause = 250 * time.Millisecond

// peaks are the highest readings during a sale.
type peaks struct{ instanceMB, openFiles float64 }

// sell never sells out. It fails the benchmark if the shop's records and replies disagree.
func sell(b *testing.B, f *fleet.Fleet, sale loadtest.Sale) (*loadtest.Result, peaks) {
	var peak peaks
	stop := sleep.Repeat(samplePause, func() {
		var files float64
		for _, instance := range f.Orders {
			metrics, _ := instance.Metrics(b.Context())
			peak.instanceMB = max(peak.instanceMB, metrics["process_resident_memory_bytes"]/1e6)
			files += metrics["process_open_fds"]
		}
		peak.openFiles = max(peak.openFiles, files)
	})
	sale.Stock = int64(sale.Buyers)
	shop := traffic.Shop{Orders: fleet.URLs(f.Orders), Inventories: fleet.URLs(f.Inventories), Signer: f.Signer}
	proof, err := loadtest.Attack(b.Context(), shop, sale, "", loadtest.Watcher{})
	stop()
	r := must(proof, err)(b).Runs[0]
	if len(r.Violations) > 0 {
		b.Fatal(r.Violations)
	}
	return r, peak
}

func BenchmarkTenThousandConnections(b *testing.B) { onEachLockStore(b, sellOnManyConnections) }

func sellOnManyConnections(b *testing.B, lockURL string) {
	f := startFleet(b, sandboxtest.MySQL(b), lockURL)
	for b.Loop() {
		// Frozen instances answer nobody, so every one of the first buyers has to open a connection.
		for _, instance := range f.Orders[1:] {
			must(0, instance.Freeze())(b)
			time.AfterFunc(3*time.Second, func() { _ = instance.Thaw() })
		}
		r, most := sell(b, f, loadtest.Sale{Buyers: 80_000, Connections: traffic.MaxConnections})
		b.ReportMetric(most.openFiles, "open-files")
		b.ReportMetric(r.Committed.PerSecond, "committed/s")
		b.ReportMetric(r.Committed.P99, "win-p99-ms")
		b.ReportMetric(float64(r.Failed.Count), "failed")
		b.ReportMetric(most.instanceMB, "MB/instance")
	}
}

// history is a million orders of 1,000 products, last month: nine in ten paid from an account, the rest expired.
const history = `
CREATE TABLE digits (d BIGINT PRIMARY KEY);
INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TABLE past (n BIGINT PRIMARY KEY, id VARBINARY(26), product VARBINARY(128), buyer VARBINARY(128), paid BOOLEAN, version BIGINT, at BIGINT)
	SELECT n, LPAD(n, 26, '0') AS id, CONCAT('old-', n DIV 1000) AS product, CONCAT('load-', LEFT(SHA2(n, 256), 20)) AS buyer,
		n % 10 > 0 AS paid, n % 1000 * 2 + 1 AS version, (UNIX_TIMESTAMP() - 2600000 + n) * 1000000 AS at
	FROM (SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d + 100000 * f.d AS n
		FROM digits a, digits b, digits c, digits d, digits e, digits f) numbers ORDER BY n;
INSERT INTO products SELECT product, id, 'Old', 5, 1000, 100, 1, 900, NULL, NULL, 2000, at FROM past WHERE n % 1000 = 0;
INSERT INTO orders (id, product_id, buyer_id, idempotency_key, seckill, quantity, amount, buyer_limit, placed_version, status,
		created_at, expires_at, updated_at, payment_attempt, charge_id)
	SELECT id, product, buyer, 'click', 1, 1, 5, 1, version, IF(paid, 'paid', 'expired'), at, at, at, paid, IF(paid, id, NULL) FROM past;
INSERT INTO movements SELECT product, version, id, 'order', -1, 0, 0, 'old', at, at FROM past;
INSERT INTO movements SELECT product, version + 1, id, 'expire', 1, 0, 0, 'old', at, at FROM past WHERE NOT paid;
INSERT INTO accounts SELECT buyer, 0, 1, at FROM past WHERE paid ORDER BY buyer;
INSERT INTO transfers SELECT id, 'charge', 'completed', 'order', id, buyer, 'shop/sales', 5, id, 0, at FROM past WHERE paid;
INSERT INTO transfers SELECT CONCAT('01', RIGHT(id, 24)), 'opening', 'completed', 'admin', id, 'shop/funding', buyer, 5, NULL, 0, at FROM past WHERE paid;
INSERT INTO entries SELECT * FROM (SELECT from_id, id, -amount FROM transfers UNION ALL SELECT to_id, id, amount FROM transfers) sides ORDER BY 1, 2;
UPDATE accounts SET balance = IF(id = 'shop/sales', 1, -1) * 5 * 900000 WHERE id LIKE 'shop/%';
DROP TABLE digits, past`

// newShop opens a schema and migrates it. Unless it has orders already, it runs a script on it.
func newShop(b *testing.B, url, script string) *database.DB {
	db := must(database.Open(b.Context(), url, database.Options{}))(b)
	b.Cleanup(func() { _ = db.Close() })
	must(0, db.Migrate(b.Context(), database.Shop))(b)
	must(0, db.Migrate(b.Context(), database.Payment))(b)
	var filled bool
	must(0, db.SQL.QueryRowContext(b.Context(), `SELECT EXISTS (SELECT 1 FROM orders)`).Scan(&filled))(b)
	for statement := range strings.SplitSeq(script, ";") {
		if !filled {
			must(db.SQL.ExecContext(b.Context(), statement))(b)
		}
	}
	return db
}

func BenchmarkMillionOrders(b *testing.B) {
	server := must(sandbox.StartMySQL(b.Context(), sandbox.Options{Dir: *keep}))(b)
	b.Cleanup(func() { _ = server.Close() })
	full := must(sandbox.CreateSchema(b.Context(), server.URL, "million"))(b)
	db := newShop(b, full.URL, history)

	b.Run("audit", func(b *testing.B) {
		// The process's size would include what earlier benchmarks used, so this watches the heap.
		var peak uint64
		stop := sleep.Repeat(samplePause, func() {
			var memory runtime.MemStats
			runtime.ReadMemStats(&memory)
			peak = max(peak, memory.HeapAlloc)
		})
		for b.Loop() {
			if report := must(audit.Stores{Shop: db.SQL, Payment: db.SQL}.Check(b.Context()))(b); len(report.Violations) > 0 || report.Orders < 1e6 {
				b.Fatalf("%+v", report)
			}
		}
		stop()
		b.ReportMetric(float64(peak)/1e6, "heap-MB")
	})
	onEachLockStore(b, func(b *testing.B, lockURL string) {
		empty := must(sandbox.NewScratchSchema(b.Context(), server.URL))(b)
		b.Cleanup(func() { _ = empty.Drop(b.Context()) })
		fleets := []*fleet.Fleet{startFleet(b, empty.URL, lockURL), startFleet(b, full.URL, lockURL)}
		for b.Loop() {
			var rates [2][]float64
			for range 5 {
				for i, f := range fleets {
					r, _ := sell(b, f, loadtest.Sale{Buyers: 15_000, Connections: 256})
					rates[i] = append(rates[i], r.Committed.PerSecond)
				}
			}
			median := func(rates []float64) float64 { return slices.Sorted(slices.Values(rates))[len(rates)/2] }
			b.ReportMetric(median(rates[0]), "empty/s")
			b.ReportMetric(median(rates[1]), "million/s")
		}
	})
}
