package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/glebarez/sqlite"
	"github.com/pressly/goose/v3"
	"gorm.io/gorm"
)

func sqliteDialect() *dialect {
	return &dialect{
		connect: connectSQLite,
		migrate: migrateSQLite,
		gorm:    func(pool *sql.DB) gorm.Dialector { return sqlite.Dialector{Conn: pool} },
		// The driver binds n arguments in n² steps.
		rowsPerStatement: 32,
		begin:            "BEGIN IMMEDIATE",
		useIndex:         "INDEXED BY %s",
		onConflict:       "ON CONFLICT (id) DO UPDATE SET",
		newValue:         "excluded.%s",
		// No row locks: a transaction is the only writer from its first statement.
	}
}

func connectSQLite(location string, options Options) (*sql.DB, error) {
	path := strings.TrimPrefix(location[len("sqlite:"):], "//")
	if path == "" || path == ":memory:" {
		return nil, errors.New("the URL needs the path of a file, as in sqlite:shop.db")
	}
	needed := filepath.Dir(path)
	if options.MustExist {
		needed = path
	}
	if _, err := os.Stat(needed); err != nil { // SQLite's own word for this is "out of memory"
		return nil, err
	}
	settings := url.Values{
		"_txlock": {"immediate"},
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", ioTimeout.Milliseconds()), "journal_mode(WAL)", "synchronous(FULL)"},
	}
	return sql.Open(sqlite.DriverName, "file:"+url.PathEscape(path)+"?"+settings.Encode())
}

// migrateSQLite needs no lock, since each migration is a transaction: of the
// processes that race, one wins, and the others find the work done on their next try.
func migrateSQLite(ctx context.Context, pool *sql.DB, schema Schema) error {
	lostRace := func(err error) bool { return sqliteBusy(err) || strings.Contains(err.Error(), "already exists") }
	return retryWhile(ctx, lostRace, func() error {
		return applyMigrations(ctx, pool, goose.DialectSQLite3, schema, "sqlite")
	})
}
