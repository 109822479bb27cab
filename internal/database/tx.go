package database

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"gorm.io/gorm"
)

// Tx is a transaction. Its writes are plain multi-row SQL, because building
// them through gorm's reflection costs more than the server takes to run them.
type Tx struct {
	db  *DB
	sql *sql.Tx
}

// Transact runs work in a transaction and commits it unless work fails.
// An error that does not match ErrInDoubt means that nothing was committed.
func (db *DB) Transact(ctx context.Context, work func(Tx) error) error {
	tx, err := db.SQL.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only after a commit or on a dead connection
	if err := work(Tx{db: db, sql: tx}); err != nil {
		return err
	}
	if err := tx.Commit(); err != nil {
		return fmt.Errorf("%w: %w", ErrInDoubt, err)
	}
	return nil
}

// Gorm returns a gorm session within the transaction.
func (tx Tx) Gorm(ctx context.Context) *gorm.DB {
	session := tx.db.Gorm.WithContext(ctx)
	session.Statement.ConnPool = tx.sql
	return session
}

// Rows collects the values of rows that are to be written to one table.
type Rows struct {
	Table   string
	Columns string // separated by ", "

	width  int
	values []any
}

// Add appends a row, which has a value for each column.
func (r *Rows) Add(values ...any) {
	r.width = len(values)
	r.values = append(r.values, values...)
}

// Insert inserts the rows of each table in turn.
func (tx Tx) Insert(ctx context.Context, tables ...*Rows) error {
	for _, rows := range tables {
		if err := tx.write(ctx, rows, ""); err != nil {
			return err
		}
	}
	return nil
}

// Overwrite stores the given columns of rows that exist, each found by its id.
// It is an upsert, since no UPDATE gives many rows different values as cheaply.
func (tx Tx) Overwrite(ctx context.Context, rows *Rows, columns string) error {
	return tx.upsert(ctx, rows, "%[1]s = %[2]s", columns)
}

// Accumulate adds to the given columns of the rows that exist, in the order given, and inserts the others.
func (tx Tx) Accumulate(ctx context.Context, rows *Rows, columns string) error {
	return tx.upsert(ctx, rows, "%[1]s = %[1]s + %[2]s", columns)
}

func (tx Tx) upsert(ctx context.Context, rows *Rows, assignment string, columns string) error {
	if len(rows.values) == 0 {
		return nil
	}
	var assignments []string
	for column := range strings.SplitSeq(columns, ", ") {
		assignments = append(assignments, fmt.Sprintf(assignment, column, fmt.Sprintf(tx.db.dialect.newValue, column)))
	}
	return tx.write(ctx, rows, tx.db.dialect.onConflict+" "+strings.Join(assignments, ", "))
}

func (tx Tx) write(ctx context.Context, rows *Rows, suffix string) error {
	if len(rows.values) == 0 {
		return nil
	}
	row := "(" + repeat("?", ",", rows.width) + ")"
	for values := range slices.Chunk(rows.values, rows.width*tx.db.dialect.rowsPerStatement) {
		statement := "INSERT INTO " + rows.Table + " (" + rows.Columns + ") VALUES " + repeat(row, ",", len(values)/rows.width) + " " + suffix
		if _, err := tx.sql.ExecContext(ctx, statement, values...); err != nil {
			return err
		}
	}
	return nil
}

// Contention says what LockRows does with a row that another transaction has locked.
type Contention bool

// The two ways to meet a locked row.
const (
	WaitForLocked Contention = false
	SkipLocked    Contention = true
)

// LockRows locks rows in the order of their ids, and returns the version of each that it locked.
func (tx Tx) LockRows(ctx context.Context, table string, ids []string, contention Contention) (map[string]int64, error) {
	dialect := tx.db.dialect
	locking := dialect.forUpdate
	if contention == SkipLocked {
		locking += " " + dialect.skipLocked
	}
	versions := make(map[string]int64, len(ids))
	for chunk := range slices.Chunk(distinct(ids), keysPerQuery) {
		query := fmt.Sprintf("SELECT id, version FROM %s %s WHERE id IN (%s) ORDER BY id %s",
			table, dialect.usePrimaryKey, repeat("?", ",", len(chunk)), locking)
		err := forEachRow(ctx, tx.sql, query, arguments(chunk), func(row *sql.Rows) error {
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

func repeat(item, separator string, count int) string {
	return strings.Repeat(item+separator, count-1) + item
}
