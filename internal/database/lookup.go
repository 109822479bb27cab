package database

import (
	"database/sql"
	"slices"
	"strings"
)

// keysPerQuery is below the length at which MariaDB turns a list into a
// subquery, and below the depth that SQLite allows an expression.
const keysPerQuery = 500

// Reads are queries outside any transaction. Flush runs them in order, each seeing all that was committed before it began.
type Reads struct{ script }

// Reads returns an empty list of queries.
func (db *DB) Reads() *Reads { return &Reads{script{db: db, session: db.SQL}} }

// ByID adds a query for the rows of a table that have one of the ids.
func (reads *Reads) ByID[Row any](found *[]Row, table string, ids []string) {
	for chunk := range slices.Chunk(distinct(ids), keysPerQuery) {
		reads.query(found, "SELECT * FROM "+table+" WHERE id IN ("+repeat("?", len(chunk))+")", arguments(chunk))
	}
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

// ByPair adds a query for the rows that have one of the pairs, which must be distinct.
func (reads *Reads) ByPair[Row any](found *[]Row, q PairQuery, pairs []Pair) {
	for chunk := range slices.Chunk(pairs, keysPerQuery) {
		from := q.Table
		if q.Index != "" {
			from = reads.db.withIndex(q.Table, q.Index)
		}
		condition, values := q.matching(chunk)
		reads.query(found, "SELECT "+q.Select+" FROM "+from+" WHERE ("+condition+") "+q.Rest, values)
	}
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

func (reads *Reads) query[Row any](found *[]Row, text string, values []any) {
	reads.pending = append(reads.pending, statement{text, values, func(rows *sql.Rows) error {
		if !rows.Next() {
			return nil
		}
		var all []Row // into a slice, gorm scans this row and all that follow
		err := reads.db.Gorm.ScanRows(rows, &all)
		*found = append(*found, all...)
		return err
	}})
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
