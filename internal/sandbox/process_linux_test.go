package sandbox_test

import (
	"fmt"
	"os"
	"syscall"
	"testing"

	"github.com/seckill/seckill/internal/sandbox"
)

func TestAChildEndsWhenItsParentIsKilled(t *testing.T) {
	if os.Getenv("SANDBOX_TEST_PARENT") != "" {
		child := start(t, shell("exec sleep 60"))
		fmt.Println(child.PID())
		<-child.Done()
		return
	}
	parent := start(t, sandbox.Command{
		Path: os.Args[0], Args: []string{"-test.run=^" + t.Name() + "$"}, Env: append(os.Environ(), "SANDBOX_TEST_PARENT=1"), Pipes: true,
	})
	child := readPID(t, parent)
	check(t, syscall.Kill(parent.PID(), syscall.SIGKILL))
	eventually(t, "the child's end", func() bool { return state(child) == "Z" })
}
