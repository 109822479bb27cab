package main

type proveCommand struct{}
