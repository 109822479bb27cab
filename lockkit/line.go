package lockkit

import (
	"container/list"
	"context"
	"errors"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

const (
	// withdrawGrace is how long a cancelled call waits for its place in the store to
	// go, so that whatever the caller does next does not find that place in its way.
	withdrawGrace = 100 * time.Millisecond
	// maxLostPlaces bounds how often in a row a line queues again because the store dropped its place.
	maxLostPlaces = 5
)

var errPlacesLost = errors.New("it keeps dropping this process's place in the queue; the lease may be too short")

type lineKey struct {
	name string
	terms
}

// A line is the goroutines of this process that wait for one name. However many
// they are, it keeps one claim in the store, and serves them in turns.
type line struct {
	lineKey
	locker   *Locker
	settings *settings
	wait     bool

	ctx    context.Context // ends when nobody is left to acquire for
	cancel context.CancelFunc
	done   chan struct{} // nil unless a waiter that deserted it waits for it to retire

	waiting    list.List // of *Lease, in order of arrival
	lastTicket uint64
	turn       *turn // nil unless the store has granted the name
}

// await puts lease in line, and returns nil once it is granted.
func (l *Locker) await(ctx context.Context, lease *Lease, s *settings, wait bool) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	lease.answered = make(chan struct{})
	l.mu.Lock()
	if l.closed {
		l.mu.Unlock()
		return ErrClosed
	}
	ln := l.lineFor(lease.name, s, wait)
	ln.lastTicket++
	lease.ticket, lease.place = ln.lastTicket, ln.waiting.PushBack(lease)
	l.mu.Unlock()

	select {
	case <-lease.answered:
		return lease.refusal
	case <-ctx.Done():
	}
	if !ln.leave(lease) {
		return lease.refusal
	}
	return ctx.Err()
}

// lineFor returns the line to join, and starts it if need be. The caller holds l.mu.
func (l *Locker) lineFor(name string, s *settings, wait bool) *line {
	key := lineKey{name, s.terms}
	sharable := wait && !s.fixed && s.turnLimit > 1
	if ln := l.shared[key]; sharable && ln != nil {
		return ln
	}
	ln := &line{lineKey: key, locker: l, settings: s, wait: wait}
	ln.ctx, ln.cancel = context.WithCancel(context.Background())
	l.lines[ln] = struct{}{}
	if sharable {
		l.shared[key] = ln
	}
	l.goroutines.Add(1) // until it retires
	go ln.acquireTurn(false)
	return ln
}

// leave takes a waiter out of line, unless it has been answered meanwhile.
func (ln *line) leave(lease *Lease) bool {
	ln.locker.mu.Lock()
	if lease.place == nil {
		ln.locker.mu.Unlock()
		return false
	}
	ln.waiting.Remove(lease.place)
	deserted := ln.waiting.Len() == 0 && ln.turn == nil
	if deserted {
		ln.dismiss(nil)
		ln.done = make(chan struct{})
	}
	ln.locker.mu.Unlock()

	if deserted {
		select {
		case <-ln.done:
		case <-time.After(withdrawGrace):
		}
	}
	return true
}

// answerNext wakes the first waiter. The caller holds the mutex.
func (ln *line) answerNext(refusal error) {
	lease := ln.waiting.Remove(ln.waiting.Front()).(*Lease)
	lease.place, lease.refusal = nil, refusal
	close(lease.answered)
}

// dismiss refuses all who wait, and lets nobody else join. The caller holds the mutex.
func (ln *line) dismiss(refusal error) {
	for ln.waiting.Len() > 0 {
		ln.answerNext(refusal)
	}
	if ln.locker.shared[ln.lineKey] == ln {
		delete(ln.locker.shared, ln.lineKey)
	}
	ln.cancel()
}

// acquireTurn asks the store until a turn begins or nobody waits. It has a goroutine of its own,
// so that a caller can give up at once although a request in flight must still be seen through.
func (ln *line) acquireTurn(again bool) {
	request := driver.Request{Name: ln.name, Lease: ln.lease, Wait: ln.wait, Again: again}
	for lostPlaces := 0; ; request.Again = true {
		claim := ln.locker.driver.Claim(request)
		grant, err := ln.acquire(claim)
		switch {
		case err == nil:
			ln.beginTurn(claim, grant)
			return
		case errors.Is(err, ErrBusy):
			_ = ln.release(claim) // before answering, lest the caller's next try find this one in its way
			ln.refuse(ErrBusy)
		case errors.Is(err, ErrLost):
			if lostPlaces++; lostPlaces == maxLostPlaces {
				ln.refuse(unavailable(errPlacesLost))
			}
			_ = ln.release(claim)
		default:
			ln.refuse(unavailable(err))
			_ = ln.release(claim)
		}
		if ln.retire() {
			return
		}
	}
}

// acquire returns a grant with most of its lease ahead of it.
func (ln *line) acquire(claim driver.Claim) (driver.Grant, error) {
	grant, err := claim.Acquire(ln.ctx)
	if err != nil {
		return grant, err
	}
	oldest := grant.Lease / 2
	if ln.fixed {
		oldest = min(grant.Lease, ln.lease) / 10
	}
	if time.Since(grant.Confirmed) > oldest {
		grant.Confirmed = time.Now()
		err = ln.renew(ln.ctx, claim, grant.Lease/2)
	}
	return grant, err
}

func (ln *line) refuse(err error) {
	ln.locker.mu.Lock()
	defer ln.locker.mu.Unlock()
	ln.dismiss(err)
}

// retire ends the line if nobody waits in it.
func (ln *line) retire() bool {
	ln.locker.mu.Lock()
	defer ln.locker.mu.Unlock()
	if ln.waiting.Len() > 0 {
		return false
	}
	ln.dismiss(nil)
	delete(ln.locker.lines, ln)
	if ln.done != nil {
		close(ln.done)
	}
	ln.locker.goroutines.Done()
	return true
}
