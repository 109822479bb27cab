package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"slices"
)

// Tx is a transaction. Its writes are sent with its next query or with
// its commit, so that is where their errors come from.
type Tx struct{ script }

// Transact runs work in a transaction and commits it unless work fails.
// An error that does not match ErrInDoubt means that nothing was committed.
func (db *DB) Transact(ctx context.Context, work func(*Tx) error) error {
	conn, err := db.SQL.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	committed := false
	defer func() {
		if !committed {
			rollBack(ctx, conn)
		}
	}()

	tx := &Tx{script{db: db, session: conn}}
	tx.queue(db.dialect.begin)
	if err := work(tx); err != nil {
		return err
	}
	tx.queue("COMMIT")
	err = tx.Flush(ctx)
	if committed = err == nil; IsTransient(err) {
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	return err
}

// rollBack makes sure that no open transaction goes back to the pool.
func rollBack(ctx context.Context, conn *sql.Conn) {
	if _, err := conn.ExecContext(ctx, "ROLLBACK"); err != nil {
		_ = conn.Raw(func(any) error { return driver.ErrBadConn }) // discards the connection
	}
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
	dialect := tx.db.dialect
	locking := dialect.forUpdate
	if contention == SkipLocked {
		locking += " " + dialect.skipLocked
	}
	versions := make(map[string]int64, len(ids))
	scan := func(rows *sql.Rows) error {
		for rows.Next() {
			var id string
			var version int64
			if err := rows.Scan(&id, &version); err != nil {
				return err
			}
			versions[id] = version
		}
		return nil
	}
	for chunk := range slices.Chunk(distinct(ids), keysPerQuery) {
		text := "SELECT id, version FROM " + table + " " + dialect.usePrimaryKey + " WHERE id IN (" + repeat("?", len(chunk)) + ") ORDER BY id " + locking
		tx.pending = append(tx.pending, statement{text, arguments(chunk), scan})
	}
	return versions, tx.Flush(ctx)
}
