package mysqllock

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
)

// Statements carry their values as numbers and hexadecimal literals. Placeholders
// would cost a second round trip on a pool that does not interpolate them.

//go:embed schema.sql
var schema string

// requestLimit bounds every request, since the MySQL driver has no time-out by default.
const requestLimit = 5 * time.Second

// The server's error numbers.
const (
	duplicateKey = 1062
	noSuchTable  = 1146
	deadlock     = 1213
)

func numberOf(err error) uint16 {
	if refusal, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return refusal.Number
	}
	return 0
}

// bound returns a context that ends with ctx, with Close, or after limit.
func (s *store) bound(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	stop := context.AfterFunc(s.life, cancel)
	return ctx, func() { stop(); cancel() }
}

// run repeats a statement that lost a deadlock, or found the tables missing.
func (s *store) run(ctx context.Context, statement func() error) error {
	for {
		switch err := statement(); numberOf(err) {
		case deadlock:
		case noSuchTable:
			for create := range strings.SplitSeq(strings.TrimRight(schema, ";\r\n"), ";") {
				if _, err := s.db.ExecContext(ctx, create); err != nil {
					return err
				}
			}
		default:
			return err
		}
	}
}

// An outcome is what a write did.
type outcome struct{ rows, insertID int64 }

func (s *store) exec(ctx context.Context, statement string) (did outcome, err error) {
	err = s.run(ctx, func() error {
		result, err := s.db.ExecContext(ctx, statement)
		if err == nil {
			// The MySQL driver's results cannot fail.
			did.rows, _ = result.RowsAffected()
			did.insertID, _ = result.LastInsertId()
		}
		return err
	})
	return did, err
}

// scan reads one row, and leaves the columns as they are if there is none.
func (s *store) scan(ctx context.Context, query string, columns ...any) error {
	err := s.run(ctx, func() error { return s.db.QueryRowContext(ctx, query).Scan(columns...) })
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}
