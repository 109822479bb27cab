package loadtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/storeurl"
)

// Setup says where a Rig's trials run.
type Setup struct {
	// Binary is the path of the seckill command.
	Binary string
	// Database is a mysql:// or sqlite: URL, beside which each trial makes and removes a database of
	// its own; or "mysql" or "sqlite" for a private one. Empty means MySQL if it is installed, or else SQLite.
	Database string
	// Dir, if set, receives a Vegeta result file for each trial.
	Dir string
	// Log, if set, receives the instances' logs, from several goroutines.
	Log io.Writer
}

// A Rig starts servers as its trials need them, and keeps them for the next. It runs one trial at a time.
type Rig struct {
	setup    Setup
	database *databaseHost
	stores   map[string]*lockStore
	missing  map[string]error
	trials   int
}

// NewRig starts nothing yet. The caller must Close the Rig.
func NewRig(setup Setup) *Rig {
	return &Rig{setup: setup, stores: map[string]*lockStore{}, missing: map[string]error{}}
}

// Close ends the Rig's servers and removes what it created.
func (r *Rig) Close() error {
	var failures []error
	for _, store := range r.stores {
		failures = append(failures, store.close())
	}
	if r.database != nil && r.database.private != nil {
		failures = append(failures, r.database.private.Close())
	}
	return errors.Join(failures...)
}

// Prepare starts the database and the given locks' stores at once, which is quicker than
// leaving each to its first trial. A store that is not installed fails only its own trials: see Missing.
func (r *Rig) Prepare(ctx context.Context, locks ...string) error {
	var (
		starts sync.WaitGroup
		mu     sync.Mutex
		failed error
	)
	// Deleting from a clone, before anything starts, leaves the map to the goroutines.
	locks = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(locks))), func(lock string) bool { return r.stores[lock] != nil })
	for _, lock := range locks {
		starts.Go(func() {
			store, err := openLockStore(ctx, lock)
			mu.Lock()
			defer mu.Unlock()
			switch {
			case errors.Is(err, sandbox.ErrNotInstalled):
				r.missing[lock] = err
			case err != nil:
				failed = err
			default:
				r.stores[lock] = store
			}
		})
	}
	var err error
	if r.database == nil {
		r.database, err = openDatabaseHost(ctx, strings.TrimSpace(r.setup.Database))
	}
	starts.Wait()
	if err != nil {
		return err
	}
	return failed
}

// Missing says how to install the store of a lock that Prepare could not find, and is nil for any other.
func (r *Rig) Missing(lock string) error { return r.missing[lock] }

// A databaseHost is where each trial gets a database of its own.
type databaseHost struct {
	server Server
	// url is a MySQL server's. Without one, SQLite files go in folder.
	url, folder string
	private     *sandbox.Server
}

func openDatabaseHost(ctx context.Context, choice string) (*databaseHost, error) {
	embedded := &databaseHost{server: Server{Product: "SQLite", Name: "SQLite (embedded)"}}
	scheme, rest, isURL := strings.Cut(choice, ":")
	switch scheme = strings.ToLower(scheme); {
	case scheme == "sqlite":
		if isURL {
			embedded.folder = filepath.Dir(strings.TrimPrefix(rest, "//"))
		}
		return embedded, nil
	case scheme == MySQL && isURL:
		return &databaseHost{server: usersServer(choice), url: choice}, nil
	case scheme != MySQL && choice != "":
		return nil, fmt.Errorf("unknown database %q: give mysql://user@host:3306, sqlite:PATH, or just mysql or sqlite", storeurl.Redact(choice))
	}
	server, err := sandbox.StartMySQL(ctx, sandbox.Options{})
	if choice == "" && errors.Is(err, sandbox.ErrNotInstalled) {
		embedded.server.Advice = err.Error()
		return embedded, nil
	} else if err != nil {
		return nil, err
	}
	return &databaseHost{server: Server{Product: server.Product, Name: server.String()}, url: server.URL, private: server}, nil
}

func (h *databaseHost) embedded() bool { return h.url == "" }

// scratch makes an empty database.
func (h *databaseHost) scratch(ctx context.Context) (url string, remove func() error, err error) {
	if h.embedded() {
		dir, err := os.MkdirTemp(h.folder, "seckill-scratch-")
		return "sqlite:" + filepath.Join(dir, "shop.db"), func() error { return os.RemoveAll(dir) }, err
	}
	schema, err := sandbox.NewScratchSchema(ctx, h.url)
	if err != nil {
		return "", nil, err
	}
	return schema.URL, func() error { return schema.Drop(ctx) }, nil
}
