// Package bubble runs a test on the fake clock of testing/synctest.
package bubble

import (
	"runtime"
	"testing"
	"testing/synctest"
)

// Test is synctest.Test on one processor, so it is not for parallel tests. In Go 1.26 a bubble's timers share
// one context of the race detector, which crashes if two fire at once: see go.dev/issue/78156.
func Test(t *testing.T, test func(*testing.T)) {
	t.Helper()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	synctest.Test(t, test)
}
