package sandboxtest_test

import (
	"database/sql"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func TestBinaryIsTheCommand(t *testing.T) {
	output, err := exec.Command(sandboxtest.Binary(t), "--help").CombinedOutput()
	if err != nil || !strings.Contains(string(output), "Usage: seckill") {
		t.Fatalf("%v: %s", err, output)
	}
}

func TestEachDatabaseIsFresh(t *testing.T) {
	if first, second := sandboxtest.Database(t), sandboxtest.Database(t); first == second {
		t.Fatalf("was given %s twice", first)
	}
}

// CI names the version that it means to test, so that a run on another server cannot pass for it.
func TestMySQLIsTheExpectedVersion(t *testing.T) {
	server, err := url.Parse(sandboxtest.MySQL(t))
	if err != nil {
		t.Fatal(err)
	}
	db, err := sql.Open("mysql", "root@tcp("+server.Host+")"+server.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	var version string
	err = db.QueryRow("SELECT VERSION()").Scan(&version)
	if want := os.Getenv("EXPECT_MYSQL_VERSION"); err != nil || !strings.HasPrefix(version, want) {
		t.Fatalf("the server is %q, not %q: %v", version, want, err)
	}
}
