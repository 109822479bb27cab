package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/seckill/seckill/internal/sandbox"
)

// A shopDatabase is where the shop's rows are while it runs.
//
// Between runs they rest in a SQLite file, which needs no server and so survives any
// being installed, replaced or removed. Where MySQL is installed, the rows are loaded into
// it at the start and saved back at the end. In between, a marker says that the server's
// files hold the truth, so that the run after a crash carries on from those.
type shopDatabase struct {
	url    string
	data   *dataDir
	server *sandbox.Server // nil on SQLite
	advice string
}

func openShopDatabase(ctx context.Context, data *dataDir, embedded bool) (_ *shopDatabase, err error) {
	d := &shopDatabase{data: data}
	crashed := exists(d.marker())
	if !crashed {
		if err := os.RemoveAll(data.file(serverDir)); err != nil { // left by an interrupted load, or after a save
			return nil, err
		}
	}
	d.server, d.advice, err = startInstalled(ctx, sandbox.StartMySQL, data.file(serverDir), embedded)
	switch {
	case crashed && d.server == nil && ctx.Err() == nil:
		ranOn, _ := os.ReadFile(d.marker()) // only ever shown
		return nil, fmt.Errorf("the last run on %s did not stop cleanly, and its newest data is in the files of %s, which must run once more to save it: %w",
			data.path, ranOn, cmp.Or(err, errors.New(cmp.Or(d.advice, "leave out --embedded"))))
	case err != nil || crashed && d.server == nil:
		return nil, cmp.Or(err, ctx.Err())
	case d.server == nil:
		d.url = d.fileURL()
		return d, nil
	}
	if err := d.load(ctx, crashed); err != nil {
		return nil, errors.Join(err, d.server.Close())
	}
	return d, nil
}

func (d *shopDatabase) marker() string  { return filepath.Join(d.data.file(serverDir), "unsaved") }
func (d *shopDatabase) fileURL() string { return "sqlite:" + d.data.file(shopFile) }

func (d *shopDatabase) load(ctx context.Context, loaded bool) error {
	schema, err := sandbox.CreateSchema(ctx, d.server.URL, "seckill")
	if err != nil {
		return err
	}
	if d.url = schema.URL; loaded {
		return nil
	}
	if err := copyShop(ctx, d.fileURL(), d.url); err != nil {
		return fmt.Errorf("load %s: %w", d.data.file(shopFile), err)
	}
	return writeDurably(d.marker(), d.server.String())
}

func (d *shopDatabase) String() string {
	if d.server == nil {
		return "SQLite (embedded)"
	}
	return d.server.String()
}

// close saves the rows. If it cannot, they stay with the server for the next run.
func (d *shopDatabase) close() error {
	if d.server == nil {
		return nil
	}
	if err := copyShop(context.Background(), d.url, d.fileURL()); err != nil {
		return errors.Join(fmt.Errorf("save %s: %w", d.data.file(shopFile), err), d.server.Close())
	}
	if err := os.Remove(d.marker()); err != nil {
		return errors.Join(err, d.server.Close())
	}
	d.server.Kill() // its files are about to go
	return errors.Join(d.server.Close(), os.RemoveAll(d.data.file(serverDir)))
}
