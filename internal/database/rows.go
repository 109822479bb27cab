package database

import (
	"fmt"
	"slices"
	"strings"
)

// Rows collects the values of rows that are to be written to one table. They go as plain
// multi-row SQL: building it through gorm's reflection costs as much as running it.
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
func (tx *Tx) Insert(tables ...*Rows) {
	for _, rows := range tables {
		tx.upsert(rows, "", "")
	}
}

// Empty deletes every row of a table.
func (tx *Tx) Empty(table string) { tx.queue("DELETE FROM " + table) }

// Overwrite stores the given columns of the rows whose ids exist, and inserts the others.
// No UPDATE gives many rows different values as cheaply.
func (tx *Tx) Overwrite(rows *Rows, columns string) {
	tx.upsert(rows, "%[1]s = %[2]s", columns)
}

// Accumulate adds to the given columns of the rows whose ids exist, and inserts the others, in the order given.
func (tx *Tx) Accumulate(rows *Rows, columns string) {
	tx.upsert(rows, "%[1]s = %[1]s + %[2]s", columns)
}

func (tx *Tx) upsert(rows *Rows, assignment, columns string) {
	if len(rows.values) == 0 {
		return
	}
	var onConflict string
	if columns != "" {
		var assignments []string
		for column := range strings.SplitSeq(columns, ", ") {
			assignments = append(assignments, fmt.Sprintf(assignment, column, fmt.Sprintf(tx.db.dialect.newValue, column)))
		}
		onConflict = " " + tx.db.dialect.onConflict + " " + strings.Join(assignments, ", ")
	}
	row := "(" + repeat("?", rows.width) + ")"
	for values := range slices.Chunk(rows.values, rows.width*tx.db.dialect.rowsPerStatement) {
		tx.queue("INSERT INTO "+rows.Table+" ("+rows.Columns+") VALUES "+repeat(row, len(values)/rows.width)+onConflict, values...)
	}
}
