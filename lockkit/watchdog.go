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
	claim    driver.Claim
	grant    driver.Grant
	fixedEnd time.Time // zero unless the lease is fixed
}

func newWatchdog(t *turn, claim driver.Claim, grant driver.Grant) watchdog {
	dog := watchdog{turn: t, claim: claim, grant: grant}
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

// watch returns when the turn is over.
func (w *watchdog) watch() {
	for due := w.grant.Confirmed.Add(w.grant.Lease / 3); ; {
		// A fixed lease is renewed only if it is longer than the store's session.
		deadline := w.deadline()
		if deadline.Equal(w.fixedEnd) || deadline.Before(due) {
			due = deadline
		}
		if !sleep(w.turn.ctx, time.Until(due)) {
			return
		}
		if !time.Now().Before(deadline) {
			w.expire()
			return
		}
		due = w.renew()
	}
}

// renew makes one attempt, and returns when the next is due.
func (w *watchdog) renew() time.Time {
	t, sent := w.turn, time.Now()
	left := w.deadline().Sub(sent)
	defer time.AfterFunc(left, w.expire).Stop() // so that no driver can delay news of a loss

	// Half of the time left, so that a request that vanishes leaves time for another.
	switch err := t.line.renew(t.ctx, w.claim, left/2); {
	case err == nil:
		w.grant.Confirmed = sent
		t.locked(func() { t.deadline = w.deadline() })
		return sent.Add(w.grant.Lease / 3)
	case errors.Is(err, ErrLost):
		t.locked(func() { t.lose(ErrLost) })
	}
	return sent.Add(min(w.grant.Lease/20, longestRenewalPause))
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
