package stage

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/go-sql-driver/mysql"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/sandbox"
)

// A Database gives each actor a connection of its own, so BEGIN and COMMIT are statements like any other.
type Database struct {
	// Now is the SQL for the server's clock, in whole seconds.
	Now string

	name  string
	stage *Stage
	pool  *sql.DB

	mu          sync.Mutex
	connections map[string]*sql.Conn
}

// Database makes a fresh database, in MySQL if that is installed and otherwise in SQLite, and runs the set-up statements.
func (s *Stage) Database(setUp ...string) *Database {
	if s.installed(s.mysqlServer) != nil {
		return s.MySQL(setUp...)
	}
	dir, err := os.MkdirTemp("", "seckill-lab-")
	s.Must(err)
	s.onClose(func() error { return os.RemoveAll(dir) })
	s.timeline.uses("SQLite (embedded)")
	return s.connectSQL(&Database{name: "sqlite", Now: "unixepoch()"}, "sqlite:"+filepath.Join(dir, "lab.db"), setUp)
}

// MySQL is Database for a lab in which SQLite cannot stand in.
func (s *Stage) MySQL(setUp ...string) *Database {
	server, err := s.mysqlServer()
	s.Must(err)
	schema, err := sandbox.NewScratchSchema(s.ctx, server.URL) // it goes with the server
	s.Must(err)
	s.timeline.uses(server.String())
	// Count the rows that an UPDATE matches, as SQLite does. A lost update often writes the value that is there.
	return s.connectSQL(&Database{name: "mysql", Now: "UNIX_TIMESTAMP()"}, schema.URL+"?clientFoundRows=true", setUp)
}

func (s *Stage) mysqlServer() (*sandbox.Server, error) {
	return s.servers.mysql.get(s.ctx, sandbox.StartMySQL)
}

func (s *Stage) connectSQL(db *Database, url string, setUp []string) *Database {
	opened, err := database.Open(s.ctx, url, database.Options{})
	s.Must(err)
	db.stage, db.pool, db.connections = s, opened.SQL, map[string]*sql.Conn{}
	db.pool.SetMaxOpenConns(0)
	s.onClose(func() error {
		for who := range db.connections {
			db.disconnect(who)
		}
		return opened.Close()
	})
	for _, statement := range setUp {
		_, err := db.pool.ExecContext(s.ctx, statement)
		s.Must(err)
	}
	return db
}

// Query returns the one row of whole numbers that a query selects.
func (db *Database) Query(who, query string, args ...any) []int {
	rows, err := db.connection(who).QueryContext(db.stage.ctx, query, args...)
	db.stage.Must(err)
	defer rows.Close()
	columns, err := rows.Columns()
	db.stage.Must(err)
	values, targets := make([]int, len(columns)), make([]any, len(columns))
	for i := range values {
		targets[i] = &values[i]
	}
	if !rows.Next() {
		db.stage.Must(errors.Join(rows.Err(), fmt.Errorf("no row for %s", query)))
	}
	db.stage.Must(rows.Scan(targets...))
	db.record(who, query, args, strings.ReplaceAll(strings.Trim(fmt.Sprint(values), "[]"), " ", ", "))
	return values
}

// Number returns the one whole number that a query selects.
func (db *Database) Number(who, query string, args ...any) int {
	return db.Query(who, query, args...)[0]
}

// Exec runs a statement and reports whether it took effect. A write that matches
// no row did not, nor did one that the server refuses for a duplicate key or a locked row.
func (db *Database) Exec(who, statement string, args ...any) bool {
	result, err := db.connection(who).ExecContext(db.stage.ctx, statement, args...)
	if reason := refusal(err); reason != "" {
		db.record(who, statement, args, "refused: "+reason)
		return false
	}
	db.stage.Must(err)
	switch verb, _, _ := strings.Cut(statement, " "); strings.ToUpper(verb) {
	case "INSERT", "UPDATE", "DELETE":
		changed, err := result.RowsAffected()
		db.stage.Must(err)
		reply := fmt.Sprint(changed, " rows")
		if changed == 1 {
			reply = "1 row"
		}
		db.record(who, statement, args, reply)
		return changed > 0
	default:
		db.record(who, statement, args, "OK")
		return true
	}
}

// Crash drops an actor's connection without a word, as the death of its process would.
func (db *Database) Crash(who string) {
	db.disconnect(who)
	db.stage.Say(who, "crashes, and its connection closes")
}

func refusal(err error) string {
	const lockWaitTimeout, lockNoWait = 1205, 3572 // what NOWAIT gets from MariaDB and from MySQL
	failure, fromMySQL := errors.AsType[*mysql.MySQLError](err)
	switch {
	case database.IsDuplicate(err):
		return "duplicate key"
	case fromMySQL && (failure.Number == lockWaitTimeout || failure.Number == lockNoWait):
		return "locked"
	}
	return ""
}

func (db *Database) connection(who string) *sql.Conn {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.connections[who] == nil {
		connection, err := db.pool.Conn(db.stage.ctx)
		db.stage.Must(err)
		db.connections[who] = connection
	}
	return db.connections[who]
}

// disconnect closes the connection itself. Close would only return it to the pool, transaction and all.
func (db *Database) disconnect(who string) {
	_ = db.connection(who).Raw(func(any) error { return driver.ErrBadConn }) // returns that same error
	delete(db.connections, who)
}

// record shows a statement with its arguments in their places. The server gets them apart.
func (db *Database) record(who, statement string, args []any, reply string) {
	for _, arg := range args {
		if text, ok := arg.(string); ok {
			arg = "'" + text + "'"
		}
		statement = strings.Replace(statement, "?", fmt.Sprint(arg), 1)
	}
	db.stage.timeline.command(who, db.name, statement, reply)
}
