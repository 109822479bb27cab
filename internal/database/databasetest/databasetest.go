// Package databasetest gives tests a migrated database of each kind.
package databasetest

import (
	"testing"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

// OnEach runs a test on SQLite and on MySQL, giving it the URL of an empty database.
func OnEach(t *testing.T, test func(t *testing.T, url string)) {
	t.Helper()
	t.Parallel()
	for name, url := range map[string]func(testing.TB) string{"sqlite": sandboxtest.SQLite, "mysql": sandboxtest.MySQL} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, url(t))
		})
	}
}

// Open opens a database as a service does, with every table, until the test ends.
func Open(t *testing.T, url string) *database.DB {
	t.Helper()
	db, err := database.Open(t.Context(), url, database.Options{Lease: 5 * time.Second})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	for _, schema := range []database.Schema{database.Shop, database.Payment} {
		if err := db.Migrate(t.Context(), schema); err != nil {
			t.Fatal(err)
		}
	}
	return db
}

// Number returns the result of a query for one number.
func Number(t *testing.T, db *database.DB, query string, args ...any) (n int64) {
	t.Helper()
	if err := db.SQL.QueryRowContext(t.Context(), query, args...).Scan(&n); err != nil {
		t.Fatal(err)
	}
	return n
}

// Eventually fails the test unless the condition comes to hold.
func Eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}
