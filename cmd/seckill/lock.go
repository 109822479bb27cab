package main

type lockCommand struct{}
