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
	t := w.turn
	// The alarm has a timer of its own, so that no driver can delay news of a loss.
	alarm := time.AfterFunc(time.Until(w.deadline()), func() { t.locked(func() { t.expireIfDue(time.Now()) }) })
	defer alarm.Stop()

	// A fixed lease is renewed only if it is longer than the store's session.
	for due := w.grant.Confirmed.Add(w.grant.Lease / 3); !w.deadline().Equal(w.fixedEnd) && sleep(t.ctx, time.Until(due)); {
		sent := time.Now()
		// Half of the time left, so that a request that vanishes leaves time for another.
		err := t.line.renew(t.ctx, w.claim, w.deadline().Sub(sent)/2)
		switch {
		case err == nil:
			w.grant.Confirmed, due = sent, sent.Add(w.grant.Lease/3)
			t.locked(func() { t.deadline = w.deadline() })
			alarm.Reset(time.Until(w.deadline()))
		case errors.Is(err, ErrLost):
			t.locked(func() { t.lose(ErrLost) })
		default:
			due = sent.Add(min(w.grant.Lease/20, longestRenewalPause))
		}
	}
	<-t.ctx.Done()
}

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
