//go:build unix

package main

import (
	"bufio"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

// An upUser runs `seckill up` in a folder of their own, from a shell that is set up for a production shop and a proxy.
type upUser struct {
	t   *testing.T
	dir string
	env []string
}

func newUpUser(t *testing.T) upUser {
	production := httptest.NewUnstartedServer(http.NotFoundHandler())
	production.Config.ConnState = func(net.Conn, http.ConnState) { t.Error("a server named in the environment was contacted") }
	production.Start()
	t.Cleanup(production.Close)
	addr := production.Listener.Addr().String()
	return upUser{t: t, dir: t.TempDir(), env: append(os.Environ(), "TMPDIR="+t.TempDir(), "http_proxy="+production.URL,
		"SECKILL_DB=mysql://root@"+addr+"/shop", "SECKILL_LOCK=redis://"+addr, "SECKILL_PAYMENT="+production.URL, "SECKILL_SECRET=short")}
}

func (u upUser) command(flags ...string) sandbox.Command {
	return sandbox.Command{Path: sandboxtest.Binary(u.t), Args: append([]string{"up", "--listen=127.0.0.1:0"}, flags...), Dir: u.dir, Env: u.env}
}

// up returns once the whole welcome has been printed.
func (u upUser) up(flags ...string) (process *sandbox.Process, welcome string) {
	u.t.Helper()
	command := u.command(flags...)
	command.Pipes = true
	process, err := sandbox.Start(command)
	if err != nil {
		u.t.Fatal(err)
	}
	u.t.Cleanup(func() { _ = process.Stop() })
	for lines := bufio.NewScanner(process.Stdout); lines.Scan(); {
		if welcome += lines.Text() + "\n"; strings.Contains(lines.Text(), "Ctrl-C") {
			return process, welcome
		}
	}
	u.t.Fatalf("up ended early: %v", process.Wait())
	return nil, ""
}

func (u upUser) refused(complaint string, flags ...string) {
	u.t.Helper()
	said, err := sandbox.Run(u.t.Context(), u.command(flags...))
	if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != exitUsage || !strings.Contains(said, complaint) {
		u.t.Errorf("up %v: want status %d and %q, got %v", flags, exitUsage, complaint, err)
	}
}

func (u upUser) shell(script string) string {
	u.t.Helper()
	shell := exec.Command("sh", "-ec", script)
	shell.Env = u.env
	output, err := shell.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s\n%v: %s", script, err, output)
	}
	return string(output)
}

// paste runs the welcome's commands, and checks that the shop now has one paid order for each time that has been done.
func (u upUser) paste(welcome string, times int) {
	u.t.Helper()
	_, commands, _ := strings.Cut(welcome, "another shell:\n")
	commands, _, _ = strings.Cut(commands, "Ctrl-C")
	output := u.shell(commands)
	for _, want := range []string{`"stock":100`, `"status":"paid"`, `"balance":40100`, `"stock":99`} {
		if !strings.Contains(output, want) || strings.Contains(output, `"code"`) {
			u.t.Fatalf("the pasted commands should print %s and no error:\n%s", want, output)
		}
	}
	url := regexp.MustCompile(`http://\S+`).FindString(welcome)
	orders := u.shell(regexp.MustCompile(`ADMIN=.*\n`).FindString(commands) + `curl -sS --noproxy '*' -H "$ADMIN" ` + url + "/v1/orders")
	if paid := strings.Count(orders, `"status":"paid"`); paid != times {
		u.t.Fatalf("%d paid orders, want %d: %s", paid, times, orders)
	}
}

func (u upUser) stop(process *sandbox.Process) {
	u.t.Helper()
	if err := process.Stop(); err != nil {
		u.t.Fatal(err)
	}
}

func TestUpKeepsItsDataAsServersComeAndGo(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	user := newUpUser(t)
	process, welcome := user.up("--embedded")
	user.paste(welcome, 1)
	user.refused("another `seckill up` is running")
	user.stop(process)

	process, welcome = user.up()
	user.paste(welcome, 2)
	pastes := 2
	_, installed := sandbox.FindProgram("mysqld", "mariadbd")
	if installed == strings.Contains(welcome, "SQLite") {
		t.Errorf("MySQL is installed: %v, but:\n%s", installed, welcome)
	}
	if installed && runtime.GOOS == "linux" { // elsewhere the servers outlive a killed parent
		process.Kill()
		user.refused("did not stop cleanly", "--embedded")
		process, welcome = user.up()
		pastes++
		user.paste(welcome, pastes)
	}
	user.stop(process)

	process, welcome = user.up("--embedded")
	user.paste(welcome, pastes+1)
	user.stop(process)
	shop := "sqlite:" + filepath.Join(user.dir, "seckill-data", "shop.db")
	if _, err := sandbox.Run(t.Context(), sandbox.Command{Path: sandboxtest.Binary(t), Args: []string{"audit", "--db", shop}}); err != nil {
		t.Error(err)
	}
}

func TestUpExplainsWhatItCannotUse(t *testing.T) {
	t.Parallel()
	user := newUpUser(t)
	taken := httptest.NewServer(http.NotFoundHandler())
	defer taken.Close()
	user.refused("choose another address with --listen", "--listen="+taken.Listener.Addr().String())
	user.refused("must be a loopback host and a port", "--listen=8080")
	user.refused("holds other files, such as seckill-data", "--data=.")
}
