package lockkit

import (
	"context"
	"errors"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

// longestRenewalPause bounds the pause after a failed renewal.
const longestRenewalPause = 250 * time.Millisecond

// A watchdog renews the hold of one turn, and ends the turn if it cannot.
type watchdog struct {
	turn     *turn
	grant    driver.Grant
	due      time.Time // of the next renewal
	fixedEnd time.Time // zero unless the lease is fixed
}

func newWatchdog(t *turn, grant driver.Grant) *watchdog {
	dog := &watchdog{turn: t, grant: grant, due: grant.Confirmed.Add(grant.Lease / 3)}
	if t.line.fixed {
		dog.fixedEnd = trustedUntil(grant.Confirmed, t.line.lease)
	}
	return dog
}

// trustedUntil counts from when a request was sent, since the store may have seen
// it at any moment after that. It leaves a tenth for clock drift and late timers.
func trustedUntil(sent time.Time, lease time.Duration) time.Time {
	return sent.Add(lease - lease/10)
}

func (w *watchdog) deadline() time.Time {
	deadline := trustedUntil(w.grant.Confirmed, w.grant.Lease)
	if !w.fixedEnd.IsZero() && w.fixedEnd.Before(deadline) {
		return w.fixedEnd
	}
	return deadline
}

// wakeTime is when to renew, or else to give up. A fixed lease is renewed only if it is longer than the store's session.
func (w *watchdog) wakeTime() time.Time {
	if deadline := w.deadline(); deadline.Equal(w.fixedEnd) || deadline.Before(w.due) {
		return deadline
	}
	return w.due
}

// run watches the turn until it is over, and then releases it.
func (w *watchdog) run() {
	t, ln := w.turn, w.turn.line
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	t.locked(func() {
		if t.stopWatch = stop; t.holder == nil {
			stop()
		}
	})
	for sleep(ctx, time.Until(w.wakeTime())) {
		if time.Now().Before(w.deadline()) {
			w.renew(ctx)
		} else {
			w.expire()
		}
	}
	var lost *Lease
	t.locked(func() { lost = t.lost })
	if lost != nil {
		lost.observer.HoldEnded(ln.name, time.Since(lost.granted), true)
		ln.settings.logger.Warn("lock lost", "name", ln.name, "token", lost.token)
	}
	t.finish(ln.release(t.claim))
}

// renew makes one attempt, and sets when the next is due.
func (w *watchdog) renew(ctx context.Context) {
	t, sent := w.turn, time.Now()
	left := w.deadline().Sub(sent)
	defer time.AfterFunc(left, w.expire).Stop() // so that no driver can delay news of a loss

	w.due = sent.Add(min(w.grant.Lease/20, longestRenewalPause))
	// Half of the time left, so that a request that vanishes leaves time for another.
	switch err := t.line.renew(ctx, t.claim, left/2); {
	case err == nil:
		w.grant.Confirmed, w.due = sent, sent.Add(w.grant.Lease/3)
		t.locked(func() { t.deadline = w.deadline() })
	case errors.Is(err, ErrLost):
		t.locked(func() { t.lose(ErrLost) })
	}
}

func (w *watchdog) expire() { w.turn.locked(func() { w.turn.expireIfDue(time.Now()) }) }

func (t *turn) locked(change func()) {
	t.line.locker.mu.Lock()
	defer t.line.locker.mu.Unlock()
	change()
}

// renew makes one attempt, and reports it unless ctx cut it short.
func (ln *line) renew(ctx context.Context, claim driver.Claim, timeout time.Duration) error {
	attempt, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := claim.Renew(attempt)
	if ctx.Err() == nil {
		ln.settings.observer.Renewed(ln.name, err)
		if err != nil {
			ln.settings.logger.Warn("lock not renewed", "name", ln.name, "error", err)
		}
	}
	return err
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, duration time.Duration) bool {
	timer := time.NewTimer(duration)
	defer timer.Stop()
	select {
	case <-timer.C:
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}
