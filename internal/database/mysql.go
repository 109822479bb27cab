package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/go-sql-driver/mysql"
	"github.com/pressly/goose/v3"
	gormmysql "gorm.io/driver/mysql"
	"gorm.io/gorm"

	"github.com/seckill/seckill/internal/storeurl"
)

func mysqlDialect() *dialect {
	return &dialect{
		connect: connectMySQL,
		migrate: migrateMySQL,
		gorm: func(pool *sql.DB) gorm.Dialector {
			return gormmysql.New(gormmysql.Config{Conn: pool, SkipInitializeWithVersion: true})
		},
		rowsPerStatement: 1000,
		valuesPerRequest: 25_000,
		begin:            "BEGIN",
		useIndex:         "FORCE INDEX (%s)",
		usePrimaryKey:    "FORCE INDEX (PRIMARY)",
		onConflict:       "ON DUPLICATE KEY UPDATE",
		newValue:         "VALUES(%s)",
		forUpdate:        "FOR UPDATE",
		skipLocked:       "SKIP LOCKED",
	}
}

func connectMySQL(url string, options Options) (*sql.DB, error) {
	parsed, err := storeurl.Parse(url)
	if err != nil {
		return nil, err
	}
	config, err := storeurl.MySQL(parsed)
	if err != nil {
		return nil, err
	}
	if config.DBName == "" {
		return nil, errors.New("the URL names no database: add /NAME after the port")
	}
	if query := parsed.Query(); query.Has("collation") || query.Has("charset") && query.Get("charset") != "utf8mb4" {
		return nil, errors.New("remove charset and collation from the URL: ids are UTF-8, and are escaped safely only as utf8mb4")
	}
	config.InterpolateParams = true // one round trip for a statement, not three
	config.MultiStatements = true
	config.Timeout = ioTimeout
	session := map[string]string{
		"autocommit": "1",
		// The planner would otherwise look each value of a list up once just to count its rows.
		"eq_range_index_dive_limit": "2",
	}

	// A frozen process would keep its row locks for ever. To the server it is
	// an idle session, so have idle sessions ended within the lease.
	idle := max(options.Lease*3/5, 2*time.Second).Truncate(time.Second)
	if options.Lease > 0 {
		config.ReadTimeout, config.WriteTimeout = ioTimeout, ioTimeout
		for _, setting := range []string{"wait_timeout", "net_read_timeout", "net_write_timeout"} {
			session[setting] = seconds(idle)
		}
		session["innodb_lock_wait_timeout"] = seconds(ioTimeout - time.Second)
	}
	maps.Copy(session, config.Params)
	config.Params = session

	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	pool := sql.OpenDB(connector)
	if options.Lease > 0 {
		pool.SetConnMaxIdleTime(idle / 3)
	}
	return pool, nil
}

func seconds(d time.Duration) string { return strconv.Itoa(int(d.Seconds())) }

// migrateMySQL takes turns with other processes through a named lock, which
// the server frees when its holder dies or the pool is closed.
func migrateMySQL(ctx context.Context, pool *sql.DB, schema Schema) error {
	holder, err := pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer holder.Close()

	var database string
	if err := holder.QueryRowContext(ctx, "SELECT DATABASE()").Scan(&database); err != nil {
		return err
	}
	var granted bool
	if err := holder.QueryRowContext(ctx, "SELECT GET_LOCK(?, ?)", migrationLock(database), migrationWait.Seconds()).Scan(&granted); err != nil {
		return err
	}
	if !granted {
		return fmt.Errorf("another process has been migrating for over %v", migrationWait)
	}
	return applyMigrations(ctx, pool, goose.DialectMySQL, schema, "mysql")
}

// migrationLock fits a database's name into the 64 characters of a lock's. Two
// long names may share a lock, and then merely migrate one after the other.
func migrationLock(database string) string {
	return fmt.Sprintf("seckill/%.32s", database)
}
