package main

import (
	"os/exec"
	"syscall"
)

func runAsJob(*exec.Cmd) (restore func()) { return func() {} }

// signalJob can only kill, and only the command itself. A Ctrl-C reaches it through the console.
func signalJob(command *exec.Cmd, sig syscall.Signal) {
	if sig == syscall.SIGKILL {
		_ = command.Process.Kill() // fails only if it has ended
	}
}
