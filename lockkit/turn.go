package lockkit

import (
	"context"
	"errors"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

// turnTime is how long after a grant a process may still pass the lock on among its own goroutines.
const turnTime = 50 * time.Millisecond

// A turn is one grant of the store. It serves, one after another and without
// asking the store again, goroutines that were waiting when it began.
//
// Methods that take no context expect the Locker's mutex to be held.
type turn struct {
	line *line

	lastTicket uint64    // of the last waiter that it may serve
	closes     time.Time // when it stops passing the lock on
	nextToken  int64
	tokensLeft int

	holder   *Lease
	lost     *Lease    // the holder at the moment of a loss
	deadline time.Time // when the hold can no longer be trusted

	ctx        context.Context // ends with the turn
	cancel     context.CancelFunc
	released   chan struct{}
	releaseErr error
}

// serve runs one turn from grant to release.
func (ln *line) serve(claim driver.Claim, grant driver.Grant) {
	t := &turn{
		line:       ln,
		nextToken:  grant.Sequence * MaxTurnLimit,
		tokensLeft: ln.turnLimit,
		released:   make(chan struct{}),
	}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	dog := newWatchdog(t, claim, grant)

	ln.locker.mu.Lock()
	now := time.Now()
	ln.turn, t.lastTicket, t.closes, t.deadline = t, ln.lastTicket, now.Add(turnTime), dog.deadline()
	t.passOn(now)
	ln.locker.mu.Unlock()

	dog.watch()
	if t.lost != nil {
		t.lost.observer.HoldEnded(ln.name, time.Since(t.lost.granted), true)
		ln.settings.logger.Warn("lock lost", "name", ln.name, "token", t.lost.token)
	}
	t.releaseErr = ln.release(claim)
	close(t.released)
}

// passOn grants the lock to the next waiter, or else ends the turn and returns false.
func (t *turn) passOn(now time.Time) bool {
	first := t.line.waiting.Front()
	if first == nil || first.Value.(*Lease).ticket > t.lastTicket ||
		t.tokensLeft == 0 || now.After(t.closes) || !now.Before(t.deadline) {
		t.end()
		return false
	}
	t.holder = first.Value.(*Lease)
	t.holder.turn, t.holder.token, t.holder.granted = t, t.nextToken, now
	t.nextToken++
	t.tokensLeft--
	t.line.answerNext(nil)
	return true
}

func (t *turn) expireIfDue(now time.Time) {
	if !now.Before(t.deadline) {
		t.lose(ErrLost)
	}
}

// lose tells the holder, if the turn still has one. Those who wait stay in line for the next turn.
func (t *turn) lose(cause error) {
	if t.holder != nil {
		t.lost = t.holder
		t.holder.end(cause)
		t.end()
	}
}

func (t *turn) end() {
	t.holder, t.line.turn = nil, nil
	t.cancel()
}

// awaitRelease returns what the store said to the release that ends the turn.
func (t *turn) awaitRelease(ctx context.Context) error {
	select {
	case <-t.released:
		return t.releaseErr
	case <-ctx.Done():
	}
	select {
	case <-t.released:
		return t.releaseErr
	case <-time.After(unlockGrace):
		return unavailable(errors.New("the release is not confirmed yet"))
	}
}
