package services_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

func TestJobsReadTheNewWorkAndNotTheHistory(t *testing.T) {
	t.Parallel()
	const history = 30_000
	server := sandboxtest.Private(t, sandbox.StartMySQL) // its counters must be this shop's alone
	schema := must(sandbox.CreateSchema(t.Context(), server.URL, "shop"))
	s := open(t, setup{orders: 1, database: schema.URL, flags: []string{"--report-every=1s"}, damaged: true})
	s.awaitJobs(time.Unix(0, 0)) // a job's first tick covers all time
	s.plantHistory(schema.URL, history)

	before := s.rowsRead()
	s.act(admin, "pay", s.purchase(100, nil).reply).is("200")
	s.awaitStatus(s.purchase(0, object{"hold_seconds": 1}).reply, "expired")
	s.awaitJobs(time.Now())
	if read := s.rowsRead() - before; read < 1 || read >= history/3 {
		t.Errorf("the server read %d rows for two new orders beside %d old ones", read, history)
	}
}

// awaitJobs waits until each of the four jobs has recorded a tick after this time.
func (s shop) awaitJobs(after time.Time) {
	s.Helper()
	s.eventually("every job has run", func() bool {
		var done int
		s.check(s.db.QueryRowContext(s.Context(), "SELECT COUNT(*) FROM job_ticks WHERE version > ?", after.UnixMicro()).Scan(&done))
		return done == 4
	})
}

// plantHistory stores yesterday's orders, each with a charge. A third are paid, a third expired, and a third are held until tomorrow.
func (s shop) plantHistory(url string, count int) {
	yesterday, tomorrow := database.At(time.Now().Add(-24*time.Hour)), database.At(time.Now().Add(24*time.Hour))
	orders := &database.Rows{Table: "orders", Columns: "id, product_id, buyer_id, seckill, quantity, amount, buyer_limit, placed_version, " +
		"status, created_at, expires_at, updated_at, payment_attempt"}
	charges := &database.Rows{
		Table: "transfers", Columns: "id, kind, status, caller, idempotency_key, from_id, to_id, amount, order_id, lock_token, created_at",
	}
	for i := range count {
		id, status, expires := fmt.Sprintf("%026d", i), []string{"paid", "expired", "pending"}[i%3], yesterday
		if status == "pending" {
			expires = tomorrow
		}
		orders.Add(id, "old", id, true, 1, 1, 1, i, status, yesterday, expires, yesterday, 1)
		charges.Add(id, "charge", "completed", "shop/sales", id, id, "shop/sales", 1, id, 0, yesterday)
	}
	db := must(database.Open(s.Context(), url, database.Options{}))
	defer db.Close()
	s.check(db.Insert(s.Context(), orders, charges))
}

// rowsRead is how many rows and index entries the server has visited since it started.
func (s shop) rowsRead() (sum int64) {
	rows, err := s.db.QueryContext(s.Context(), "SHOW GLOBAL STATUS LIKE 'Handler_read%'")
	s.check(err)
	defer rows.Close()
	for rows.Next() {
		var counter string
		var count int64
		s.check(rows.Scan(&counter, &count))
		sum += count
	}
	s.check(rows.Err())
	return sum
}
