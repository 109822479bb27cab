// Package database opens and migrates the shop's MySQL, MariaDB or SQLite
// database, and hides the few places where their SQL differs.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/seckill/seckill/internal/storeurl"
)

// Options tune a connection pool. The zero value suits tools that run long queries.
type Options struct {
	// Lease is a service's lock lease. Setting it bounds every wait on the
	// server, and has the server end a transaction whose process has frozen
	// before that process's lock can pass to another.
	Lease time.Duration
	// MustExist refuses to create a SQLite file, so that a mistyped path is an error.
	MustExist bool
}

// DB is a connection pool, seen through gorm and through plain SQL.
type DB struct {
	Gorm *gorm.DB
	SQL  *sql.DB

	dialect *dialect
	url     string
}

// dialect is what differs between the servers.
type dialect struct {
	connect func(url string, options Options) (*sql.DB, error)
	gorm    func(*sql.DB) gorm.Dialector
	migrate func(ctx context.Context, pool *sql.DB, schema Schema) error

	rowsPerStatement int
	valuesPerRequest int // in statements that are sent together; with 0, each goes alone
	// Clauses, as formats.
	begin                   string
	useIndex, usePrimaryKey string
	onConflict, newValue    string
	forUpdate, skipLocked   string
}

// Open connects to mysql://user:password@host:port/database or sqlite:PATH.
func Open(ctx context.Context, url string, options Options) (*DB, error) {
	db := &DB{url: strings.TrimSpace(url)}
	switch scheme, _, _ := strings.Cut(db.url, ":"); strings.ToLower(scheme) {
	case "mysql":
		db.dialect = mysqlDialect()
	case "sqlite":
		db.dialect = sqliteDialect()
	default:
		return nil, fmt.Errorf("database %q: the URL must begin with mysql:// or sqlite:", storeurl.Redact(url)) //nolint:revive,staticcheck // the colon is part of the scheme
	}
	if err := db.open(ctx, options); err != nil {
		return nil, fmt.Errorf("database %s: %w", storeurl.Redact(db.url), err)
	}
	return db, nil
}

func (db *DB) open(ctx context.Context, options Options) (err error) {
	if db.SQL, err = db.dialect.connect(db.url, options); err != nil {
		return err
	}
	db.SQL.SetMaxOpenConns(maxConnections)
	db.SQL.SetMaxIdleConns(maxConnections)

	ctx, cancel := context.WithTimeout(ctx, 2*ioTimeout)
	defer cancel()
	if err = retryWhile(ctx, sqliteBusy, func() error { return db.SQL.PingContext(ctx) }); err == nil {
		db.Gorm, err = gorm.Open(db.dialect.gorm(db.SQL), &gorm.Config{
			Logger:                 logger.Discard, // it would print SQL
			SkipDefaultTransaction: true,
			DisableAutomaticPing:   true,
		})
	}
	if err != nil {
		return errors.Join(err, db.Close())
	}
	return nil
}

const (
	// Writes share one connection, so a few more serve all the reads, and
	// a dozen instances fit in a default server's 151.
	maxConnections = 12
	ioTimeout      = 5 * time.Second
)

// Insert inserts the rows in a transaction of their own.
func (db *DB) Insert(ctx context.Context, tables ...*Rows) error {
	return db.Transact(ctx, func(tx *Tx) error {
		tx.Insert(tables...)
		return nil
	})
}

// Close closes the pool.
func (db *DB) Close() error { return db.SQL.Close() }

// Indexed starts a query on a table that must go through the given index. In a
// sale the tables outgrow their statistics, and the planner then guesses badly.
func (db *DB) Indexed(ctx context.Context, table, index string) *gorm.DB {
	return db.Gorm.WithContext(ctx).Table(db.withIndex(table, index))
}

func (db *DB) withIndex(table, index string) string {
	return table + " " + fmt.Sprintf(db.dialect.useIndex, index)
}
