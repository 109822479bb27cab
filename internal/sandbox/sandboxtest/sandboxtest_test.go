package sandboxtest_test

import (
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
