package main

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seckill/seckill/internal/sandbox"
)

func TestALockThatExcludesNobodyFailsTheRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		open := func(context.Context) (func() error, error) { return func() error { return nil }, nil }
		broken := library{dial: func(context.Context, *sandbox.Server) (client, error) {
			return client{close: func() {}, mutex: func(string) (lockFunc, error) { return open, nil }}, nil
		}}
		shared := load{goroutines: 2, clients: 2, names: 1, hold: 300 * time.Millisecond}
		if _, err := shared.run(t.Context(), broken, nil, time.Second); !errors.Is(err, errTwoHolders) {
			t.Fatalf("one name: %v", err)
		}
		shared.names = 2
		if sample, err := shared.run(t.Context(), broken, nil, time.Second); err != nil || sample.Rate != 8 || sample.Fairness != 1 {
			t.Fatalf("separate names: %+v, %v", sample, err)
		}
	})
}
