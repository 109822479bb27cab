package sandbox

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/seckill/seckill/internal/storeurl"
)

const schemaTimeout = 30 * time.Second

// A Schema is a database on a MySQL server.
type Schema struct {
	Name string
	URL  string // the server's URL, parameters included, with this database in it

	serverURL string
}

// NewScratchSchema creates a database with a random name on the server of a
// mysql:// URL. The database that the URL names, if any, is not touched.
func NewScratchSchema(ctx context.Context, serverURL string) (*Schema, error) {
	return CreateSchema(ctx, serverURL, "seckill_scratch_"+strings.ToLower(rand.Text()[:12]))
}

// CreateSchema creates the named database unless it exists.
func CreateSchema(ctx context.Context, serverURL, name string) (*Schema, error) {
	u, err := storeurl.Parse(serverURL)
	if err != nil {
		return nil, err
	}
	u.Path = "/" + name
	schema := &Schema{Name: name, URL: u.String(), serverURL: serverURL}
	if err := execute(ctx, serverURL, "CREATE DATABASE IF NOT EXISTS "+schema.quotedName()); err != nil {
		return nil, fmt.Errorf("create database %s on %s: %w", name, u.Host, err)
	}
	return schema, nil
}

// Drop removes the database. It is clean-up, so it runs even if ctx has ended.
func (s *Schema) Drop(ctx context.Context) error {
	if err := execute(context.WithoutCancel(ctx), s.serverURL, "DROP DATABASE IF EXISTS "+s.quotedName()); err != nil {
		return fmt.Errorf("drop database %s: %w", s.Name, err)
	}
	return nil
}

func (s *Schema) quotedName() string { return "`" + strings.ReplaceAll(s.Name, "`", "``") + "`" }

// execute runs one statement on a connection of its own, outside any database.
func execute(ctx context.Context, serverURL, statement string) error {
	u, err := storeurl.Parse(serverURL)
	if err != nil {
		return err
	}
	config, err := storeurl.MySQL(u)
	if err != nil {
		return err
	}
	config.DBName, config.Timeout = "", 5*time.Second
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return err
	}
	db := sql.OpenDB(connector)
	defer db.Close()
	ctx, cancel := context.WithTimeout(ctx, schemaTimeout)
	defer cancel()
	_, err = db.ExecContext(ctx, statement)
	return err
}
