package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"
)

// CanFreeze reports whether this platform can suspend a process.
const CanFreeze = false

var errNoFreeze = fmt.Errorf("suspending a process on Windows: %w", errors.ErrUnsupported)

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func freeze(*os.Process) error { return errNoFreeze }

func thaw(*os.Process) error { return errNoFreeze }

func terminate(child *os.Process) { killGroup(child) }

func killGroup(child *os.Process) { _ = child.Kill() }
