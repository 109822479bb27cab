package services

import (
	"context"
	"maps"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAFloodOfRefusalsIsHeldBackAndOnlySoManyOfThem(t *testing.T) {
	const processors, maxHeld = 2, 10
	const few, flood = processors * promptRefusals, processors*promptRefusals + 30
	for name, c := range map[string]struct {
		refusals         int
		waited, patience time.Duration
		want             map[time.Duration]int
	}{
		"a few":                  {few, 0, time.Hour, map[time.Duration]int{0: few}},
		"a flood":                {flood, 0, time.Hour, map[time.Duration]int{0: flood - maxHeld, retryAfter: maxHeld}},
		"after a wait for locks": {flood, 10 * time.Second, time.Hour, map[time.Duration]int{0: flood}},
		"clients that hang up":   {flood, 0, time.Millisecond, map[time.Duration]int{0: flood - maxHeld, time.Millisecond: maxHeld}},
	} {
		synctest.Test(t, func(t *testing.T) {
			b := newBrake(processors, maxHeld)
			for round := range 2 {
				ctx, cancel := context.WithTimeout(t.Context(), c.patience)
				var (
					began   = time.Now()
					clients sync.WaitGroup
					mu      sync.Mutex
					delays  = map[time.Duration]int{}
				)
				for range c.refusals {
					clients.Go(func() {
						b.hold(ctx, began.Add(-c.waited))
						mu.Lock()
						defer mu.Unlock()
						delays[time.Since(began)]++
					})
				}
				clients.Wait()
				cancel()
				if !maps.Equal(delays, c.want) {
					t.Errorf("%s, round %d: refusals by delay are %v, want %v", name, round, delays, c.want)
				}
				time.Sleep(time.Second)
			}
		})
	}
}
