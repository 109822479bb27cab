package suite

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// What a data directory holds.
const (
	lockFile   = "seckill.lock"
	secretFile = "secret"
	logFile    = "services.log"
	shopFile   = "shop.db"
	serverDir  = "seckill-mysql"
)

// A dataDir is a data directory that this process alone is using.
type dataDir struct {
	path   string
	lock   *flock.Flock
	secret string
	log    *os.File
}

func openDataDir(path string) (*dataDir, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	d := &dataDir{path: path}
	if err := d.claim(); err != nil {
		return nil, fmt.Errorf("%w; choose another directory with --data", err)
	}
	if d.secret, err = d.loadSecret(); err == nil {
		d.log, err = os.OpenFile(d.file(logFile), os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	}
	if err != nil {
		return nil, errors.Join(err, d.lock.Close())
	}
	return d, nil
}

func (d *dataDir) file(name string) string { return filepath.Join(d.path, name) }

// claim takes the directory, unless it holds someone's own files, which could share a name with ours.
func (d *dataDir) claim() error {
	if err := os.MkdirAll(d.path, 0o700); err != nil {
		return err
	}
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return err
	}
	if len(entries) > 0 && !exists(d.file(lockFile)) && !exists(d.file(shopFile)) {
		return fmt.Errorf("%s holds other files, such as %s", d.path, entries[0].Name())
	}
	d.lock = flock.New(d.file(lockFile))
	switch locked, err := d.lock.TryLock(); {
	case err != nil:
		return err
	case !locked:
		return fmt.Errorf("another `seckill up` is running on %s", d.path)
	case len(entries) > 0:
		return nil
	}
	return writeDurably(d.file(".gitignore"), "*\n") // keeps the secret out of a repository
}

// loadSecret makes the secret on the first run, so that tokens outlive a restart.
func (d *dataDir) loadSecret() (string, error) {
	saved, err := os.ReadFile(d.file(secretFile))
	if secret := strings.TrimSpace(string(saved)); secret != "" || err != nil && !errors.Is(err, os.ErrNotExist) {
		return secret, err
	}
	secret := rand.Text() + rand.Text()
	return secret, writeDurably(d.file(secretFile), secret+"\n")
}

func (d *dataDir) close() error { return errors.Join(d.log.Close(), d.lock.Close()) }

// exists errs on the side of yes, since what is thought absent may be overwritten.
func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, os.ErrNotExist)
}

func writeDurably(path, text string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
