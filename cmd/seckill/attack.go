package main

type attackCommand struct{}
