package main

type upCommand struct{}
