//go:build unix

package main

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// runAsJob gives the command a process group, so that its children can be stopped
// with it, and the terminal, if this process has it. The result takes that back.
func runAsJob(command *exec.Cmd) (restore func()) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithParent(command.SysProcAttr)

	terminal := int(os.Stdin.Fd())
	foreground, err := unix.IoctlGetInt(terminal, unix.TIOCGPGRP)
	if err != nil || foreground != syscall.Getpgrp() {
		return func() {}
	}
	// The command inherits this: suspended by Ctrl-Z, it would keep both the terminal and the lock.
	signal.Ignore(syscall.SIGTSTP, syscall.SIGTTOU)
	command.SysProcAttr.Foreground, command.SysProcAttr.Ctty = true, terminal
	return func() { _ = unix.IoctlSetPointerInt(terminal, unix.TIOCSPGRP, foreground) } // the terminal may be gone
}

func signalJob(command *exec.Cmd, sig syscall.Signal) {
	_ = syscall.Kill(-command.Process.Pid, sig) // fails only if the job has ended
}
