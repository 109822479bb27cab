package lockkit

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

const (
	// unlockGrace is how long Unlock waits for the store even if its context has ended.
	unlockGrace         = time.Second
	releaseTimeout      = 2 * time.Second
	firstReleasePause   = 20 * time.Millisecond
	longestReleasePause = time.Second
)

// releaseHere makes the first attempt in the goroutine that unlocks, which saves two switches between goroutines.
func (t *turn) releaseHere(ctx context.Context, began time.Time) error {
	if err := t.line.locker.releaseOnce(t.claim, unlockGrace); settled(err) {
		t.finish(err)
		return err
	}
	t.released = make(chan error, 1)
	go func() { t.finish(t.line.releaseAgain(t.claim)) }()
	return t.awaitRelease(ctx, began)
}

// finish reports the outcome of the turn's release, and asks for the next turn if anyone waits.
func (t *turn) finish(outcome error) {
	if t.released != nil {
		t.released <- outcome
	}
	if !t.line.retire() {
		go t.line.acquireTurn(true)
	}
}

func (t *turn) awaitRelease(ctx context.Context, began time.Time) error {
	select {
	case outcome := <-t.released:
		return outcome
	case <-ctx.Done():
	}
	select {
	case outcome := <-t.released:
		return outcome
	case <-time.After(time.Until(began.Add(unlockGrace))):
		return unavailable(errors.New("the release is not confirmed yet"))
	}
}

// release removes a claim from the store. If two attempts fail, it returns
// ErrUnavailable and goes on trying in the background.
func (ln *line) release(claim driver.Claim) error {
	if err := ln.locker.releaseOnce(claim, releaseTimeout); settled(err) {
		return err
	}
	return ln.releaseAgain(claim)
}

// releaseAgain follows an attempt that failed. That one may have worked all the same, so ErrLost says nothing now.
func (ln *line) releaseAgain(claim driver.Claim) error {
	l := ln.locker
	err := l.releaseOnce(claim, releaseTimeout)
	if settled(err) {
		return nil
	}
	ln.settings.logger.Warn("lock not released yet", "name", ln.name, "error", err)
	l.goroutines.Go(func() {
		pause := firstReleasePause
		for sleep(l.tidying, pause/2+rand.N(pause/2)) && !settled(l.releaseOnce(claim, releaseTimeout)) {
			pause = min(2*pause, longestReleasePause)
		}
	})
	return unavailable(err)
}

func (l *Locker) releaseOnce(claim driver.Claim, timeout time.Duration) error {
	ctx, cancel := context.WithTimeout(l.tidying, timeout)
	defer cancel()
	return claim.Release(ctx)
}

func settled(err error) bool { return err == nil || errors.Is(err, ErrLost) }
