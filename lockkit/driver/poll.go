package driver

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

const (
	firstPollPause   = 2 * time.Millisecond
	longestPollPause = 64 * time.Millisecond
)

// Poll is Acquire for a store without a queue. If the request waits, it repeats
// try for as long as that returns ErrBusy, with random pauses that grow to 64 ms.
func Poll(ctx context.Context, request Request, try func(context.Context) (Grant, error)) (Grant, error) {
	standAside := request.Again
	for pause := firstPollPause; ; pause = min(2*pause, longestPollPause) {
		if !standAside {
			grant, err := try(ctx)
			if !request.Wait || !errors.Is(err, ErrBusy) {
				return grant, err
			}
		}
		standAside = false
		select {
		case <-time.After(pause/2 + rand.N(pause/2)):
		case <-ctx.Done():
			return Grant{}, ctx.Err()
		}
	}
}
