// Package mysqllock is lockkit's back end for MySQL 8 and MariaDB 10.11 or later.
//
// A held lock is a row with a unique name, and its AUTO_INCREMENT id is the token.
// The Mode says what keeps the row there. Waiters poll, and hold no connection in
// between. docs/lockkit-mysql.md has the tables, which are created on first use.
package mysqllock

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/seckill/seckill/lockkit/driver"
)

// A Mode is one of the two classic ways to lock with MySQL. They exclude each other.
type Mode int

const (
	// Table keeps a lock by renewing its row's expiry on the server's clock.
	Table Mode = iota
	// Row keeps it with SELECT … FOR UPDATE in an open transaction. Each held
	// lock takes a connection, and is lost with it.
	Row
)

// maxAttempts is how many connections those who want locks may use at once, however many they are.
const maxAttempts = 8

type store struct {
	db       *sql.DB
	ownsDB   bool
	mode     Mode
	attempts chan struct{} // a semaphore
	sweep    sweep

	life context.Context // ends with Close
	end  context.CancelFunc
}

// New returns a driver on a pool that the caller keeps, and closes. Its
// connections must have a default database, and autocommit on, as they do unless changed.
func New(db *sql.DB, mode Mode) driver.Driver { return newStore(db, mode) }

// Dial returns a driver with a pool of its own, which connects on first use.
func Dial(config *mysql.Config, mode Mode) (driver.Driver, error) {
	if config.DBName == "" {
		return nil, errors.New("name the database that is to hold the locks")
	}
	config = config.Clone()
	if config.Params == nil {
		config.Params = map[string]string{}
	}
	config.Params["autocommit"] = "1" // whatever the server's default
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s := newStore(sql.OpenDB(connector), mode)
	s.ownsDB = true
	s.db.SetMaxIdleConns(2 * maxAttempts)
	s.db.SetConnMaxIdleTime(time.Minute)
	if mode == Table {
		s.db.SetMaxOpenConns(2 * maxAttempts)
	}
	return s, nil
}

func newStore(db *sql.DB, mode Mode) *store {
	s := &store{db: db, mode: mode, attempts: make(chan struct{}, maxAttempts)}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

func (s *store) Claim(request driver.Request) driver.Claim {
	c := &claim{store: s, request: request, owner: rand.Text(), expiry: request.Lease}
	if s.mode == Row {
		c.expiry = min(request.Lease, timeToPin)
		return &pinnedClaim{claim: c}
	}
	return c
}

func (s *store) Guarantees() driver.Guarantees {
	return driver.Guarantees{LeasePerCall: true, SurvivesReconnect: s.mode == Table}
}

// Ping sends a write that matches nothing, which a read-only server refuses.
func (s *store) Ping(ctx context.Context) error {
	ctx, cancel := s.bound(ctx, requestLimit)
	defer cancel()
	_, err := s.exec(ctx, "DELETE FROM lockkit_locks WHERE FALSE")
	return err
}

func (s *store) Mark(ctx context.Context, name string, floor int64) (int64, error) {
	ctx, cancel := s.bound(ctx, requestLimit)
	defer cancel()
	if floor > 0 {
		raise := fmt.Sprintf("INSERT INTO lockkit_marks VALUES (x'%x', %d) ON DUPLICATE KEY UPDATE mark = GREATEST(mark, %[2]d)", name, floor)
		if _, err := s.exec(ctx, raise); err != nil {
			return 0, err
		}
	}
	var mark int64
	err := s.scan(ctx, fmt.Sprintf("SELECT mark FROM lockkit_marks WHERE name = x'%x'", name), &mark)
	return mark, err
}

func (s *store) Close() error {
	s.end()
	if s.ownsDB {
		return s.db.Close()
	}
	return nil
}
