package mysqllock_test

import (
	"database/sql"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/internal/storeurl"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/locktest"
	"github.com/seckill/seckill/lockkit/mysqllock"
)

func TestMain(m *testing.M) { sandboxtest.MainWithoutLeaks(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func inEachMode(t *testing.T, test func(*testing.T, mysqllock.Mode)) {
	t.Parallel()
	for name, mode := range map[string]mysqllock.Mode{"table": mysqllock.Table, "row": mysqllock.Row} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

func configOf(t *testing.T, url string) *mysql.Config {
	parsed, err := storeurl.Parse(url)
	check(t, err)
	config, err := storeurl.MySQL(parsed)
	check(t, err)
	return config
}

// connect returns a plain pool, as an application would have.
func connect(t *testing.T, config *mysql.Config) *sql.DB {
	connector, err := mysql.NewConnector(config)
	check(t, err)
	db := sql.OpenDB(connector)
	t.Cleanup(func() { _ = db.Close() })
	return db
}

func number(t *testing.T, db *sql.DB, query string, args ...any) (n int) {
	t.Helper()
	check(t, db.QueryRow(query, args...).Scan(&n))
	return n
}

func TestConformance(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode mysqllock.Mode) {
		config := configOf(t, sandboxtest.MySQL(t))
		db := connect(t, config)
		backend := locktest.Backend{
			Servers: []string{config.Addr},
			Open: func(t *testing.T, addresses []string, _ time.Duration) driver.Driver {
				routed := config.Clone()
				routed.Addr = addresses[0]
				// Exclusion must not depend on the clients' time zones.
				routed.Params = map[string]string{"time_zone": fmt.Sprintf("'%+03d:00'", rand.IntN(25)-12)}
				d, err := mysqllock.Dial(routed, mode)
				check(t, err)
				return d
			},
			Leftovers: func(t *testing.T, name string) int {
				return number(t, db, "SELECT COUNT(*) FROM lockkit_locks WHERE name = ?", []byte(name))
			},
		}
		if mode == mysqllock.Table { // nobody can delete a pinned row
			backend.Evict = func(t *testing.T, name string) {
				token := number(t, db, "SELECT token FROM lockkit_locks WHERE name = ?", []byte(name))
				_, err := db.Exec("DELETE FROM lockkit_locks WHERE token = ?", token)
				check(t, err)
			}
		}
		locktest.Run(t, backend)
	})
}
