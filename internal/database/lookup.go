package database

import (
	"context"
	"database/sql"
	"slices"
	"strings"
)

// keysPerQuery is below the length at which MariaDB turns a list into a
// subquery, and below the depth that SQLite allows an expression.
const keysPerQuery = 500

// ByID reads the rows of a table that have one of the ids.
func ByID[Row any](ctx context.Context, db *DB, table string, ids []string) ([]Row, error) {
	var all []Row
	for chunk := range slices.Chunk(distinct(ids), keysPerQuery) {
		var rows []Row
		if err := db.Gorm.WithContext(ctx).Raw("SELECT * FROM "+table+" WHERE id IN ?", chunk).Scan(&rows).Error; err != nil {
			return nil, err
		}
		all = append(all, rows...)
	}
	return all, nil
}

// Pair is a value for each of two columns that an index begins with.
type Pair struct{ First, Second string }

// PairQuery finds rows by many pairs at once.
type PairQuery struct {
	Select        string
	Table, Index  string // no Index means the primary key
	First, Second string // the columns
	Rest          string // more conditions, beginning with AND, and any GROUP BY
}

// ByPair runs the query for the pairs, which must be distinct, and scans what it finds as gorm does.
func ByPair[Row any](ctx context.Context, db *DB, q PairQuery, pairs []Pair) ([]Row, error) {
	from := q.Table
	if q.Index != "" {
		from = db.withIndex(q.Table, q.Index)
	}
	var found []Row
	for chunk := range slices.Chunk(pairs, keysPerQuery) {
		condition, values := q.matching(chunk)
		query := "SELECT " + q.Select + " FROM " + from + " WHERE (" + condition + ") " + q.Rest
		err := forEachRow(ctx, db.SQL, statement{query, values}, func(rows *sql.Rows) error {
			var rest []Row // into a slice, gorm scans this row and all that follow
			err := db.Gorm.ScanRows(rows, &rest)
			found = append(found, rest...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// matching writes one list for each distinct second value: all servers use the
// index for that, and the buyers of a hot product make one short condition.
func (q PairQuery) matching(pairs []Pair) (condition string, values []any) {
	firsts := map[string][]any{}
	for _, pair := range pairs {
		firsts[pair.Second] = append(firsts[pair.Second], pair.First)
	}
	terms := make([]string, 0, len(firsts))
	for second, list := range firsts {
		terms = append(terms, q.First+" IN ("+repeat("?", len(list))+") AND "+q.Second+" = ?")
		values = append(append(values, list...), second)
	}
	return strings.Join(terms, " OR "), values
}

type querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

func forEachRow(ctx context.Context, source querier, query statement, visit func(*sql.Rows) error) error {
	rows, err := source.QueryContext(ctx, query.text, query.values...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := visit(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

func distinct(ids []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

func arguments(ids []string) []any {
	values := make([]any, len(ids))
	for i, id := range ids {
		values[i] = id
	}
	return values
}
