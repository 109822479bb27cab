//go:build unix && !linux

package main

import "syscall"

// dieWithParent is possible only on Linux.
func dieWithParent(*syscall.SysProcAttr) {}
