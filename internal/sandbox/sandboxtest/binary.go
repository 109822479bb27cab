package sandboxtest

import (
	"fmt"
	"os/exec"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Binary returns the path of the seckill command, built with the race detector if the test was.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := buildBinary()
	require(t, err)
	return path
}

// buildBinary uses "go run" because, unlike "go build", it keeps the linked
// program in the build cache, where the tests of every package find it.
var buildBinary = sync.OnceValues(func() (string, error) {
	const command = "github.com/seckill/seckill/cmd/seckill"
	race := "-race=false"
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		race = "-race"
	}
	if output, err := exec.Command("go", "run", race, command, "--help").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build seckill: %w\n%s", err, output)
	}
	// With nothing left to build, the last step of a dry run is the cached program.
	output, err := exec.Command("go", "run", "-n", race, command).CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("find seckill in the build cache: %w\n%s", err, output)
	}
	steps := strings.Split(strings.TrimSpace(string(output)), "\n")
	return exec.LookPath(steps[len(steps)-1])
})
