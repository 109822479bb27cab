package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"
)

// script holds statements back and then sends them together, because each round
// trip lengthens the hold of a lock. They run in order, up to the first that fails.
type script struct {
	db      *DB
	session session
	pending []statement
}

// session is a pool or one connection.
type session interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

type statement struct {
	text   string
	values []any
	scan   func(*sql.Rows) error // reads all the rows of a query; nil for any other statement
}

func (s *script) queue(text string, values ...any) {
	s.pending = append(s.pending, statement{text: text, values: values})
}

// Flush sends the statements that are held back, in as few requests as the server takes.
func (s *script) Flush(ctx context.Context) error {
	pending := s.pending
	s.pending = nil
	for len(pending) > 0 {
		count, values := 1, len(pending[0].values)
		for ; count < len(pending) && values+len(pending[count].values) < s.db.dialect.valuesPerRequest; count++ {
			values += len(pending[count].values)
		}
		if err := s.send(ctx, pending[:count], values); err != nil {
			return err
		}
		pending = pending[count:]
	}
	return nil
}

func (s *script) send(ctx context.Context, statements []statement, valueCount int) error {
	var (
		texts  []string
		scans  []func(*sql.Rows) error
		values = make([]any, 0, valueCount)
	)
	for _, st := range statements {
		texts, values = append(texts, st.text), append(values, st.values...)
		if st.scan != nil {
			scans = append(scans, st.scan)
		}
	}
	if len(scans) == 0 {
		_, err := s.session.ExecContext(ctx, strings.Join(texts, "; "), values...)
		return err
	}
	rows, err := s.session.QueryContext(ctx, strings.Join(texts, "; "), values...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for i, scan := range scans {
		if i > 0 && !rows.NextResultSet() {
			return cmp.Or(rows.Err(), errors.New("the database answered fewer queries than it was sent"))
		}
		if err := cmp.Or(scan(rows), rows.Err()); err != nil {
			return err
		}
	}
	return nil
}

func repeat(item string, count int) string {
	return strings.Repeat(item+",", count-1) + item
}
