package database

import (
	"context"
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"time"

	"github.com/pressly/goose/v3"
)

// Schema is a set of tables that are migrated together. Both may share a database.
type Schema string

// The schemas.
const (
	Shop    Schema = "shop" // products and orders, which commit together
	Payment Schema = "payment"
)

const migrationWait = 5 * time.Minute

//go:embed migrations
var migrations embed.FS

// Migrate brings a schema up to date. Any number of processes may call it at once.
func (db *DB) Migrate(ctx context.Context, schema Schema) error {
	// A pool of its own, as a migration may take far longer than a request is allowed to.
	pool, err := db.dialect.connect(db.url, Options{})
	if err != nil {
		return err
	}
	defer pool.Close()
	if err := db.dialect.migrate(ctx, pool, schema); err != nil {
		return fmt.Errorf("migrating the %s tables: %w", schema, err)
	}
	return nil
}

func applyMigrations(ctx context.Context, pool *sql.DB, dialect goose.Dialect, schema Schema, folder string) error {
	files, err := fs.Sub(migrations, path.Join("migrations", string(schema), folder))
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(dialect, pool, files,
		goose.WithTableName(string(schema)+"_migrations"), goose.WithDisableGlobalRegistry(true))
	if err != nil {
		return err
	}
	_, err = provider.Up(ctx)
	return err
}
