package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

const (
	signingSecret = "a signing secret of at least 32 bytes"
	withSecret    = "SECKILL_SECRET=" + signingSecret
)

// isolated is this process's environment without the user's own deployment.
func isolated(settings ...string) []string {
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "SECKILL_") })
	return slices.Concat(env, []string{"GORACE=atexit_sleep_ms=0"}, settings)
}

// expectComplaint runs a command that must end at once, with one line that names the cause and holds no secret.
func expectComplaint(t *testing.T, env, args []string, cause string) {
	t.Helper()
	binary := sandboxtest.Binary(t)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	command := exec.CommandContext(ctx, binary, args...)
	command.Env = isolated(env...)
	stdout, err := command.Output()
	exit, failed := errors.AsType[*exec.ExitError](err)
	if !failed {
		t.Errorf("%q: got %v, want a failure", args, err)
		return
	}
	line := string(exit.Stderr)
	if exit.ExitCode() != exitUsage || len(stdout) > 0 || strings.Count(line, "\n") != 1 || !strings.Contains(line, cause) ||
		strings.Contains(line, "hunter") || strings.Contains(line, signingSecret) {
		t.Errorf("%q: got status %d, %q and %q, want one line that names %q", args, exit.ExitCode(), stdout, line, cause)
	}
}

func closedAddress(t *testing.T) string {
	t.Helper()
	port, err := sandbox.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(port.Release)
	return port.Addr
}

func TestServeExplainsWhyItCannotStart(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	closed := closedAddress(t)
	env := []string{withSecret, "SECKILL_DB=" + sandboxtest.SQLite(t), "SECKILL_LOCK=local", "SECKILL_LISTEN=" + closedAddress(t)}

	for _, c := range [][2]string{
		{"--db=mysql://shop:hunter2@" + closed + "/shop", closed},
		{"--db=mysql://shop:hunter2@" + closed, "names no database"},
		{"--db=mysql://shop:hunter/hunter@" + closed + "/shop", "percent-encode"},
		{"--db=mysql://shop:hunter#hunter?@" + closed + "/shop", "percent-encode"},
		{"--db=mysql://shop:hunter2@" + closed + "/shop?timeout=soon", "soon"},
		{"--db=shop:hunter2@tcp(" + closed + ")/shop", "mysql://"},
		{"--db=postgres://shop:hunter2@" + closed + "/shop", "mysql://"},
		{"--db=sqlite:" + filepath.Join(t.TempDir(), "missing", "shop.db"), "missing"},
		{"--db=sqlite:", "path"},
		{"--lock=memcached://:hunter2@" + closed, "memcached"},
		{"--lock=redis://:hunter2@127.0.0.1:port", "--lock"},
		{"--lock=redis://:hunter2@" + closed + "?colour=red", "colour"},
		{"--lock=redis", "--lock"},
		{"--lock=", "--lock"},
		{"--payment=shop:hunter2@" + closed, "--payment"},
		{"--listen=" + taken.Addr().String(), "--listen"},
		{"--listen=8081", "--listen"},
		{"--lease=5", "--lease"},
		{"--lease=10ms", "--lease"},
		{"--fence=maybe", "--fence"},
		{"--buyer-rate=-1", "--buyer-rate"},
		{"--buyer-rate=NaN", "--buyer-rate"},
		{"--max-group=0", "--max-group"},
		{"--max-waiting=0", "--max-waiting"},
		{"--report-every=0s", "--report-every"},
		{"--on-lock-outage=panic", "--on-lock-outage"},
		{"--database=mysql://shop:hunter2@" + closed + "/shop", "--database"},
		{"mysql://shop:hunter2@" + closed + "/shop", "unexpected argument"},
	} {
		expectComplaint(t, env, []string{"serve", "order", c[0]}, c[1])
	}
	expectComplaint(t, env, []string{"serve", "orders"}, "inventory")
	expectComplaint(t, append(env, "SECKILL_LEASE=long"), []string{"serve", "order"}, "SECKILL_LEASE")
	expectComplaint(t, env[1:], []string{"serve", "order"}, "SECKILL_SECRET")
	expectComplaint(t, env[:2], []string{"serve", "order"}, "--lock")
}

func TestServeExplainsWhatMySQLRefuses(t *testing.T) {
	t.Parallel()
	url, env := sandboxtest.MySQL(t), []string{withSecret, "SECKILL_LOCK=local", "SECKILL_LISTEN=" + closedAddress(t)}
	expectComplaint(t, env, []string{"serve", "order", "--db", strings.Replace(url, "@", ":hunter2@", 1)}, "Access denied")
	expectComplaint(t, env, []string{"serve", "order", "--db", url + "_mistyped"}, "Unknown database")
}

func TestServeStartsWithoutItsLockStoreAndLogsNoPassword(t *testing.T) {
	t.Parallel()
	listen := closedAddress(t)
	service, err := sandbox.Start(sandbox.Command{
		Path: sandboxtest.Binary(t), Args: []string{"serve", "order"},
		Env: isolated(withSecret, "SECKILL_DB="+sandboxtest.SQLite(t), "SECKILL_LISTEN="+listen,
			"SECKILL_LOCK=redis://:hunter2@"+closedAddress(t), "SECKILL_PAYMENT=http://"+closedAddress(t)),
	})
	if err != nil {
		t.Fatal(err)
	}
	defer service.Kill()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	err = service.Await(ctx, func(context.Context) error {
		// Reconciliation is the job that calls the payment service when nothing has been sold.
		if log := service.Log(); !strings.Contains(log, "the lock store is unreachable") || !strings.Contains(log, "reconciliation") {
			return errors.New("the log has not yet told of both failures")
		}
		response, err := http.Get("http://" + listen + "/readyz")
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return nil
	})
	if err != nil || strings.Contains(service.Log(), "hunter") {
		t.Errorf("%v, with the log\n%s", err, service.Log())
	}
}

func TestManyInstancesMigrateAtOnce(t *testing.T) {
	t.Parallel()
	for name, fresh := range map[string]func(testing.TB) string{"MySQL": sandboxtest.MySQL, "SQLite": sandboxtest.SQLite} {
		t.Run(name, func(t *testing.T) {
			shop, err := fleet.Start(t.Context(), fleet.Config{
				Binary: sandboxtest.Binary(t), Database: fresh(t), Lock: "local", Orders: 4, Inventories: 2, Payments: 4,
			})
			if err == nil {
				err = shop.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}
