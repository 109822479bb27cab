package lockkit

import (
	"context"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

// turnTime is how long after a grant a process may still pass the lock on among its own goroutines.
const turnTime = 50 * time.Millisecond

// A turn is one grant of the store. It serves, one after another and without
// asking the store again, goroutines that were waiting when it began.
//
// The methods in this file expect the Locker's mutex to be held.
type turn struct {
	line  *line
	claim driver.Claim

	lastTicket uint64    // of the last waiter that it may serve
	closes     time.Time // when it stops passing the lock on
	nextToken  int64
	tokensLeft int

	holder   *Lease
	lost     *Lease    // the holder at the moment of a loss
	deadline time.Time // when the hold can no longer be trusted

	// Most turns end before a renewal is due, and so never need a goroutine to watch them.
	alarm     *time.Timer        // starts that goroutine, which then has the duty to release
	stopWatch context.CancelFunc // nil until it has started
	released  chan error         // nil unless an Unlock waits for another goroutine's release
}

func (ln *line) beginTurn(claim driver.Claim, grant driver.Grant) {
	t := &turn{line: ln, claim: claim, nextToken: grant.Sequence * MaxTurnLimit, tokensLeft: ln.turnLimit}
	dog := newWatchdog(t, grant)

	ln.locker.mu.Lock()
	defer ln.locker.mu.Unlock()
	now := time.Now()
	ln.turn, t.lastTicket, t.closes, t.deadline = t, ln.lastTicket, now.Add(turnTime), dog.deadline()
	t.alarm = time.AfterFunc(dog.wakeTime().Sub(now), dog.run)
	if !t.passOn(now) {
		t.soundAlarm()
	}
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
		t.soundAlarm()
	}
}

func (t *turn) end() {
	t.holder, t.line.turn = nil, nil
	if t.stopWatch != nil {
		t.stopWatch()
	}
}

// soundAlarm has the watchdog release a turn that ended without an Unlock.
func (t *turn) soundAlarm() {
	if t.alarm.Stop() {
		t.alarm.Reset(0)
	}
}
