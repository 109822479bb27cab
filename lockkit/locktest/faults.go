package locktest

import (
	"context"
	"errors"
	"time"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/lockkit"
)

// warmClient has locked and unlocked once, so that a fault meets a real request rather than a handshake.
func (s *scene) warmClient(lease time.Duration) (*lockkit.Locker, network) {
	n := s.network()
	locker := s.clientOn(n, lease)
	s.unlock(s.lock(locker))
	return locker, n
}

// mayBeUnavailable accepts the one failure that a broken connection excuses.
func (s *scene) mayBeUnavailable(what string, err error) {
	s.Helper()
	if err != nil {
		s.expect(what, err, lockkit.ErrUnavailable)
	}
}

func lostAcquireReply(s *scene) {
	a, n := s.warmClient(longLease)
	b := s.client(longLease)
	hit := n.drop((*faultproxy.Proxy).DropReply)
	lease, err := a.Lock(s.within(patience), s.name)
	s.eventually("a reply is dropped", hit)
	n.each((*faultproxy.Proxy).Heal)
	s.mayBeUnavailable("Lock", err)
	if err == nil {
		s.expectHeld(lease, b)
		s.mayBeUnavailable("Unlock", lease.Unlock(s.within(patience)))
	}
	s.unlock(s.lock(b))
	s.expectIdle(s.name)
}

func lostUnlockReply(s *scene) {
	a, n := s.warmClient(longLease)
	first := s.lock(a)
	hit := n.drop((*faultproxy.Proxy).DropReply)
	if err := first.Unlock(s.within(patience)); s.promised.SurvivesReconnect {
		s.mayBeUnavailable("Unlock", err)
	}
	s.eventually("a reply is dropped", hit)
	n.each((*faultproxy.Proxy).Heal)
	s.awaitPing(a)
	second := s.lock(a)
	time.Sleep(time.Second) // for any repeat of the first release
	s.expectHeld(second, s.client(longLease))
}

func cancelInFlight(s *scene) {
	a, n := s.warmClient(longLease)
	n.each(func(p *faultproxy.Proxy) { p.Delay(200 * time.Millisecond) })
	ctx, cancel := context.WithCancel(s.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	if lease, err := a.Lock(ctx, s.name); err == nil { // only if this process stalled
		s.unlock(lease)
	} else {
		s.expect("Lock", err, context.Canceled)
	}
	time.Sleep(300 * time.Millisecond) // for the request to arrive
	s.unlock(s.lock(s.client(longLease)))
	s.expectIdle(s.name)
}

func holdSurvivesADroppedRenewal(s *scene) {
	lease := 2 * s.backend.Lease // some clients pause for a second before they reconnect
	a, n := s.warmClient(lease)
	held := s.lock(a)
	s.eventually("a renewal is dropped", n.drop((*faultproxy.Proxy).DropRequest))
	time.Sleep(3 * lease)
	s.expectHeld(held, s.client(longLease))
	s.unlock(held)
}

func cutHolderHoldsOrHears(s *scene) {
	a, n := s.warmClient(2 * s.backend.Lease)
	held := s.lock(a)
	n.each((*faultproxy.Proxy).Cut)
	if !s.promised.SurvivesReconnect {
		s.expectLoss(held)
		return
	}
	time.Sleep(2 * s.backend.Lease)
	s.expectHeld(held, s.client(longLease))
}

// takeOver waits for B to be granted a lock whose holder and earlier waiters all went silent a moment ago.
func (s *scene) takeOver(waiter <-chan outcome) *lockkit.Lease {
	s.Helper()
	silenced := time.Now()
	next := s.granted(waiter)
	if waited := time.Since(silenced); waited > 5*s.backend.Lease {
		s.Fatalf("the takeover took %v with a lease of %v", waited, s.backend.Lease)
	}
	return next
}

// silencedHolderHearsFirst is also a killed holder, as the store sees it.
func silencedHolderHearsFirst(s *scene) {
	a, n := s.warmClient(s.backend.Lease)
	b := s.client(longLease)
	held := s.lock(a)
	waiter := s.enqueue(b)
	time.Sleep(s.backend.Lease / 2)
	n.each((*faultproxy.Proxy).Silence)
	next := s.takeOver(waiter)
	if held.Context().Err() == nil {
		s.Fatal("a rival was granted the lock before its holder heard of the loss")
	}
	s.expectLoss(held)
	s.expectRising(held, next)

	// What the old holder sent meanwhile now arrives, and its session may be a new one.
	n.each((*faultproxy.Proxy).Heal)
	s.awaitPing(a)
	s.expectHeld(next, a)
	s.unlock(next)
	s.expectRising(next, s.lock(a))
}

func leaseIsPerCall(s *scene) {
	a, n := s.warmClient(longLease)
	b := s.client(longLease)
	s.lock(a, lockkit.WithLease(s.backend.Lease))
	waiter := s.enqueue(b)
	n.each((*faultproxy.Proxy).Silence)
	s.takeOver(waiter)
}

func deadWaitersCostOneLease(s *scene) {
	held, n := s.lock(s.client(longLease)), s.network()
	for range 20 {
		s.enqueue(s.clientOn(n, s.backend.Lease))
	}
	waiter := s.enqueue(s.client(longLease))
	n.each((*faultproxy.Proxy).Silence)
	s.unlock(held)
	s.takeOver(waiter)
}

func unlockReachesADisconnectedWaiter(s *scene) {
	b, n := s.warmClient(longLease)
	a := s.client(longLease)
	held := s.lock(a)
	waiter := s.enqueue(b)
	n.each((*faultproxy.Proxy).Cut)
	s.unlock(held)
	select {
	case o := <-waiter:
		if s.mayBeUnavailable("the waiter", o.err); o.err == nil {
			s.unlock(o.lease)
		} else if s.promised.Queue && s.promised.SurvivesReconnect {
			s.Fatalf("the waiter lost its place to a reconnection: %v", o.err)
		}
	case <-time.After(longLease / 6): // sooner than any renewal
		s.Fatal("the waiter missed the unlock")
	}

	s.awaitPing(b)
	held = s.lock(a)
	waiter = s.enqueue(b)
	s.unlock(held)
	s.granted(waiter)
}

func waitingIsQuiet(s *scene) {
	b, n := s.warmClient(longLease)
	s.lock(s.client(longLease))
	s.enqueue(b)
	time.Sleep(500 * time.Millisecond)
	before, started := n.requests(), time.Now()
	time.Sleep(2 * time.Second)
	perSecond, limit := float64(n.requests()-before)/time.Since(started).Seconds(), 5.0
	if !s.promised.Queue {
		limit = 150 * float64(len(n))
	}
	if perSecond > limit {
		s.Fatalf("a waiter sent %.0f requests a second; at most %.0f are expected", perSecond, limit)
	}
}

func unreachableStore(s *scene) {
	a, n := s.warmClient(s.backend.Lease)
	n.each((*faultproxy.Proxy).Refuse)
	_, err := a.Lock(s.within(patience), s.name)
	s.expect("Lock", err, lockkit.ErrUnavailable)
	_, err = a.TryLock(s.within(patience), s.name)
	s.expect("TryLock", err, lockkit.ErrUnavailable)
	if err := a.Ping(s.within(time.Second)); !errors.Is(err, lockkit.ErrUnavailable) {
		s.Fatalf("Ping: got %v", err)
	}
	n.each((*faultproxy.Proxy).Heal)
	s.awaitPing(a)
	s.unlock(s.lock(a))
	s.expectIdle(s.name)
}

func silentStore(s *scene) {
	a, n := s.warmClient(longLease)
	n.each((*faultproxy.Proxy).Silence)
	started := time.Now()
	_, err := a.Lock(s.within(100*time.Millisecond), s.name)
	s.expect("Lock", err, context.DeadlineExceeded)
	if err := a.Ping(s.within(100 * time.Millisecond)); !errors.Is(err, lockkit.ErrUnavailable) {
		s.Fatalf("Ping: got %v", err)
	}
	s.must(a.Close())
	if took := time.Since(started); took > patience {
		s.Fatalf("two calls with deadlines of 100ms, and Close, took %v", took)
	}
}
