//go:build unix

package sandbox

import (
	"os"
	"syscall"
)

// CanFreeze reports whether this platform can suspend a process.
const CanFreeze = true

func freeze(child *os.Process) error { return child.Signal(syscall.SIGSTOP) }

func thaw(child *os.Process) error { return child.Signal(syscall.SIGCONT) }

func terminate(child *os.Process) {
	_ = child.Signal(syscall.SIGTERM)
	_ = thaw(child) // a frozen child would not act on it
}

func killGroup(child *os.Process) { _ = syscall.Kill(-child.Pid, syscall.SIGKILL) }
