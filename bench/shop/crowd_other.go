//go:build !linux

package main

import (
	"context"
	"errors"
	"time"
)

func sendAtRate(context.Context, []string, traffic, int, float64, time.Duration) (crowd, error) {
	return crowd{}, errors.New("these rows need Linux")
}
