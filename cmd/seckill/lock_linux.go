package main

import "syscall"

// dieWithParent ends the command if this process is killed, since nothing would then renew its lock.
func dieWithParent(attributes *syscall.SysProcAttr) { attributes.Pdeathsig = syscall.SIGKILL }
