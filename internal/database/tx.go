package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"
)

// Tx is a transaction. It holds statements back until it needs an answer, and then
// sends them together, because each round trip lengthens the hold of a lock. So
// the error of a write comes from a later query, or from Transact.
type Tx struct {
	dialect *dialect
	conn    *sql.Conn
	pending []statement
}

type statement struct {
	text   string
	values []any
}

// Transact runs work in a transaction and commits it unless work fails.
// An error that does not match ErrInDoubt means that nothing was committed.
func (db *DB) Transact(ctx context.Context, work func(*Tx) error) (err error) {
	conn, err := db.SQL.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	tx := &Tx{dialect: db.dialect, conn: conn}
	committed := false
	defer func() {
		if !committed {
			tx.rollBack(ctx)
		}
	}()

	tx.queue(db.dialect.begin)
	if err := work(tx); err != nil {
		return err
	}
	tx.queue("COMMIT")
	err = tx.Flush(ctx) // a statement that fails keeps those after it from running
	if committed = err == nil; IsTransient(err) {
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	return err
}

// rollBack makes sure that no open transaction goes back to the pool.
func (tx *Tx) rollBack(ctx context.Context) {
	if _, err := tx.conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = tx.conn.Raw(func(any) error { return driver.ErrBadConn }) // discards the connection
	}
}

func (tx *Tx) queue(text string, values ...any) {
	tx.pending = append(tx.pending, statement{text, values})
}

// sendAllButLast sends the pending statements in as few requests as the server takes, and returns the last request unsent.
func (tx *Tx) sendAllButLast(ctx context.Context) (statement, error) {
	request, rest := tx.pending[0], tx.pending[1:]
	tx.pending = nil
	for _, next := range rest {
		if len(request.values)+len(next.values) < tx.dialect.valuesPerRequest {
			request = statement{request.text + "; " + next.text, append(request.values, next.values...)}
			continue
		}
		if _, err := tx.conn.ExecContext(ctx, request.text, request.values...); err != nil {
			return statement{}, err
		}
		request = next
	}
	return request, nil
}

// Flush sends the statements that are held back, which a long transaction does to bound its memory.
func (tx *Tx) Flush(ctx context.Context) error {
	if len(tx.pending) == 0 {
		return nil
	}
	last, err := tx.sendAllButLast(ctx)
	if err == nil {
		_, err = tx.conn.ExecContext(ctx, last.text, last.values...)
	}
	return err
}

// Contention says what LockRows does with a row that another transaction has locked.
type Contention bool

// The two ways to meet a locked row.
const (
	WaitForLocked Contention = false
	SkipLocked    Contention = true
)

// LockRows locks rows in the order of their ids, and returns the version of each that it locked.
func (tx *Tx) LockRows(ctx context.Context, table string, ids []string, contention Contention) (map[string]int64, error) {
	locking := tx.dialect.forUpdate
	if contention == SkipLocked {
		locking += " " + tx.dialect.skipLocked
	}
	versions := make(map[string]int64, len(ids))
	for chunk := range slices.Chunk(distinct(ids), keysPerQuery) {
		tx.queue(fmt.Sprintf("SELECT id, version FROM %s %s WHERE id IN (%s) ORDER BY id %s",
			table, tx.dialect.usePrimaryKey, repeat("?", len(chunk)), locking), arguments(chunk)...)
		query, err := tx.sendAllButLast(ctx)
		if err != nil {
			return nil, err
		}
		err = forEachRow(ctx, tx.conn, query, func(row *sql.Rows) error {
			var id string
			var version int64
			err := row.Scan(&id, &version)
			versions[id] = version
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return versions, nil
}

func repeat(item string, count int) string {
	return strings.Repeat(item+",", count-1) + item
}
