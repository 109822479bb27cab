package suite

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/seckill/seckill/internal/database"
)

const rowsPerBatch = 1000

// copyShop replaces every row of one database with those of another, in one transaction.
func copyShop(ctx context.Context, fromURL, toURL string) error {
	from, err := openMigrated(ctx, fromURL)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := openMigrated(ctx, toURL)
	if err != nil {
		return err
	}
	defer to.Close()

	tables, err := from.Gorm.WithContext(ctx).Migrator().GetTables()
	if err != nil {
		return err
	}
	return to.Transact(ctx, func(tx *database.Tx) error {
		for _, table := range tables {
			if strings.HasSuffix(table, "_migrations") || strings.HasPrefix(table, "sqlite_") {
				continue // each database has its own
			}
			if err := copyTable(ctx, from, tx, table); err != nil {
				return fmt.Errorf("table %s: %w", table, err)
			}
		}
		return nil
	})
}

func openMigrated(ctx context.Context, url string) (*database.DB, error) {
	db, err := database.Open(ctx, url, database.Options{})
	if err != nil {
		return nil, err
	}
	if err := errors.Join(db.Migrate(ctx, database.Shop), db.Migrate(ctx, database.Payment)); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func copyTable(ctx context.Context, from *database.DB, to *database.Tx, table string) error {
	to.Empty(table)
	rows, err := from.SQL.QueryContext(ctx, "SELECT * FROM "+table)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	values, targets := make([]any, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	for more := true; more; {
		batch := &database.Rows{Table: table, Columns: strings.Join(columns, ", ")}
		for range rowsPerBatch {
			if more = rows.Next(); !more {
				break
			}
			if err := rows.Scan(targets...); err != nil {
				return err
			}
			batch.Add(bytesAsText(values)...)
		}
		to.Insert(batch)
		if err := to.Flush(ctx); err != nil {
			return err
		}
	}
	return rows.Err()
}

// bytesAsText is needed because MySQL returns text as bytes, which SQLite would take for a blob.
func bytesAsText(values []any) []any {
	for i, value := range values {
		if text, ok := value.([]byte); ok {
			values[i] = string(text)
		}
	}
	return values
}
