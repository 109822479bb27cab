package lockkit

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

const (
	releaseTimeout      = 2 * time.Second
	firstReleasePause   = 20 * time.Millisecond
	longestReleasePause = time.Second
)

// release removes a claim from the store. If two attempts fail, it returns
// ErrUnavailable and goes on trying in the background.
func (ln *line) release(claim driver.Claim) error {
	l := ln.locker
	err := l.releaseOnce(claim)
	if settled(err) {
		return err
	}
	// From here on ErrLost says nothing: the attempt that seemed to fail may have worked.
	if err = l.releaseOnce(claim); settled(err) {
		return nil
	}
	ln.settings.logger.Warn("lock not released yet", "name", ln.name, "error", err)
	l.goroutines.Go(func() {
		pause := firstReleasePause
		for sleep(l.tidying, pause/2+rand.N(pause/2)) && !settled(l.releaseOnce(claim)) {
			pause = min(2*pause, longestReleasePause)
		}
	})
	return unavailable(err)
}

func (l *Locker) releaseOnce(claim driver.Claim) error {
	ctx, cancel := context.WithTimeout(l.tidying, releaseTimeout)
	defer cancel()
	return claim.Release(ctx)
}

func settled(err error) bool { return err == nil || errors.Is(err, ErrLost) }
