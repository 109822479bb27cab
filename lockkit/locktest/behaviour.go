package locktest

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seckill/seckill/lockkit"
)

// together runs count workers at once, and fails the case if any fails.
func (s *scene) together(count int, work func(worker int) error) {
	s.Helper()
	errs := make([]error, count)
	var workers sync.WaitGroup
	for i := range count {
		workers.Go(func() { errs[i] = work(i) })
	}
	workers.Wait()
	s.must(errors.Join(errs...))
}

func oneHolderAtATime(s *scene) {
	clients := []*lockkit.Locker{s.client(longLease), s.client(longLease), s.client(longLease)}
	var inside, lastToken atomic.Int64
	ctx := s.within(2 * patience)
	s.together(12, func(worker int) error {
		limit := lockkit.WithTurnLimit([]int{1, lockkit.DefaultTurnLimit}[min(worker/3, 1)])
		for range 10 {
			lease, err := clients[worker%3].Lock(ctx, s.name, limit)
			if err != nil {
				return err
			}
			if holders, last := inside.Add(1), lastToken.Swap(lease.Token()); holders != 1 || last >= lease.Token() {
				s.Errorf("%d holders at once; token %d came after %d", holders, lease.Token(), last)
			}
			time.Sleep(time.Millisecond)
			inside.Add(-1)
			if err := lease.Unlock(ctx); err != nil {
				return err
			}
		}
		return nil
	})
	s.expectIdle(s.name)
}

func busyAndCancelled(s *scene) {
	a, b := s.client(longLease), s.client(longLease)
	held := s.lock(a)
	s.expectHeld(held, a)
	s.expectHeld(held, b)
	_, err := b.Lock(s.within(100*time.Millisecond), s.name)
	s.expect("Lock past its deadline", err, context.DeadlineExceeded)

	cancelled, cancel := context.WithCancel(s.Context())
	time.AfterFunc(50*time.Millisecond, cancel)
	_, err = b.Lock(cancelled, s.name)
	s.expect("a cancelled Lock", err, context.Canceled)

	if err := held.Unlock(cancelled); !errors.Is(err, lockkit.ErrUnavailable) { // which only a very slow store causes
		s.must(err)
	}
	s.expect("the cause after Unlock", context.Cause(held.Context()), context.Canceled)
	s.expectIdle(s.name)
	next, err := b.TryLock(s.within(patience), s.name)
	s.must(err)
	s.expectRising(held, next)
	s.unlock(held)
	s.expectHeld(next, a)
}

func servedInOrder(s *scene) {
	clients := []*lockkit.Locker{s.client(longLease), s.client(longLease), s.client(longLease)}
	held := s.lock(clients[0])
	var waiters []<-chan outcome
	for _, client := range []int{1, 1, 2, 0, 1, 2} {
		waiters = append(waiters, s.enqueue(clients[client], lockkit.WithTurnLimit(1)))
	}
	for _, waiter := range waiters {
		s.unlock(held)
		next := s.granted(waiter) // one served out of turn would keep the lock from this one
		s.expectRising(held, next)
		held = next
	}
}

func namesAreDistinct(s *scene) {
	a, b := s.client(longLease), s.client(longLease)
	longest := s.name + strings.Repeat("\xff", lockkit.MaxNameLength-len(s.name)-1)
	names := []string{longest + "a", longest + "b", "}" + s.name, "{}" + s.name, "/" + s.name, "../" + s.name}
	for _, suffix := range []string{"", "a", "A", "a ", "á", "a\x00", "/", "/a", "%2Fa", "/..", "{a}", "{a}b", ":queue", "库存", "🔒", "\xfe", "'; --", "*", "\n"} {
		names = append(names, s.name+suffix)
	}
	var leases []*lockkit.Lease
	for _, name := range names {
		lease, err := a.TryLock(s.within(patience), name)
		if err != nil {
			s.Fatalf("TryLock(%q): %v", name, err)
		}
		leases = append(leases, lease)
	}
	for _, lease := range leases {
		s.expectHeld(lease, b)
		s.unlock(lease)
	}
	s.expectIdle(names...)
}

func manyHeldNamesStayRenewed(s *scene) {
	count := 100
	if !s.promised.SurvivesReconnect {
		count = 20 // such a back end spends a connection on each hold
	}
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%s/{%d}", s.name, i)
	}
	all, err := s.client(s.backend.Lease).LockAll(s.within(patience), names)
	s.must(err)
	time.Sleep(2 * s.backend.Lease)
	rival := s.client(longLease)
	for _, name := range names {
		_, err := rival.TryLock(s.within(patience), name)
		s.expect("a rival's TryLock", err, lockkit.ErrBusy)
	}
	s.must(all.Unlock(s.within(patience)))
	s.expectIdle(names...)
}

// fixedLeaseEnds takes a lease longer than the client's session, which must neither cut it short nor prolong it.
func fixedLeaseEnds(s *scene) {
	a, b := s.client(s.backend.Lease), s.client(longLease)
	fixed, asked := 2*s.backend.Lease, time.Now()
	held := s.lock(a, lockkit.WithFixedLease(fixed))
	next := s.lock(b)
	if lasted := time.Since(asked); held.Context().Err() == nil || lasted < fixed*8/10 {
		s.Fatalf("a rival was granted %v into a lease of %v, whose context says %v", lasted, fixed, held.Context().Err())
	}
	s.expectLoss(held)
	s.expectHeld(next, a)
}

func cancelRacingAGrant(s *scene) {
	clients := []*lockkit.Locker{s.client(longLease), s.client(longLease)}
	s.together(4, func(worker int) error {
		for i := range 40 {
			lease, err := clients[worker%2].Lock(s.within(time.Duration(i*i)*10*time.Microsecond), s.name)
			if err == nil {
				err = lease.Unlock(s.within(patience))
			}
			if err != nil && !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
		}
		return nil
	})
	s.expectIdle(s.name)
}

func oppositeLockAlls(s *scene) {
	clients := []*lockkit.Locker{s.client(longLease), s.client(longLease)}
	x, y := s.name+"/x", s.name+"/y"
	s.together(2, func(worker int) error {
		for range 15 {
			all, err := clients[worker].LockAll(s.within(patience), [][]string{{x, y}, {y, x}}[worker])
			if err != nil {
				return err
			}
			if err := all.Unlock(s.within(patience)); err != nil {
				return err
			}
		}
		return nil
	})
	_, err := clients[0].Lock(s.within(patience), y)
	s.must(err)
	_, err = clients[1].LockAll(s.within(300*time.Millisecond), []string{y, x})
	s.expect("LockAll past its deadline", err, context.DeadlineExceeded)
	s.expectIdle(x)
}

func closeReleases(s *scene) {
	a, b := s.client(longLease), s.client(longLease)
	held := s.lock(a)
	waiter := s.enqueue(b)
	s.must(b.Close())
	if o := <-waiter; !errors.Is(o.err, lockkit.ErrClosed) {
		s.Fatalf("a waiter of a closed Locker got %v", o.err)
	}
	s.must(a.Close())
	s.expectLoss(held)
	s.expectIdle(s.name)
}

func oncePerTick(s *scene) {
	clients := []*lockkit.Locker{s.client(longLease), s.client(longLease), s.client(longLease)}
	first := time.Date(2031, 5, 1, 12, 0, 0, 0, time.UTC)
	var runs atomic.Int64
	offer := func(worker int, tick time.Time) error {
		zone := time.FixedZone("", (worker-1)*9*3600)
		_, err := clients[worker].OncePerTick(s.within(patience), s.name, tick.In(zone), func(context.Context) error {
			runs.Add(1)
			return nil
		})
		return err
	}
	for i := range int64(3) {
		tick := first.Add(time.Duration(i) * time.Minute)
		s.together(2, func(worker int) error { return offer(worker, tick) })
		s.must(offer(2, tick))  // arrives just after the job has finished
		s.must(offer(2, first)) // has a clock that is minutes late
		if runs.Load() != i+1 {
			s.Fatalf("%d runs in %d ticks", runs.Load(), i+1)
		}
	}
}

func tokensRiseAfterDataLoss(s *scene) {
	if s.backend.Wipe == nil {
		s.Fatal("the driver declares TokensSurviveDataLoss, so Backend.Wipe is needed to check it")
	}
	before := s.lock(s.client(longLease))
	s.backend.Wipe(s.T)
	s.expectRising(before, s.lock(s.client(longLease)))
}

func evictedHolderHears(s *scene) {
	a, b := s.client(s.backend.Lease), s.client(longLease)
	held := s.lock(a)
	s.backend.Evict(s.T, s.name)
	next := s.lock(b)
	s.expectRising(held, next)
	s.expectLoss(held)
	s.expectHeld(next, a)

	s.backend.Evict(s.T, s.name)
	s.expect("Unlock before any renewal could notice", next.Unlock(s.within(patience)), lockkit.ErrLost)
}

func evictedWaiter(s *scene) {
	a, b, c := s.client(longLease), s.client(s.backend.Lease), s.client(longLease)
	s.lock(a)
	waiter := s.enqueue(b)
	s.backend.Evict(s.T, s.name)

	// Either of B and C may come first, but never both.
	rival, err := c.TryLock(s.within(patience), s.name)
	if !errors.Is(err, lockkit.ErrBusy) {
		s.must(err)
		select {
		case o := <-waiter:
			s.expect("the evicted waiter, while a rival holds the lock", o.err, lockkit.ErrUnavailable)
			return
		case <-time.After(s.backend.Lease):
		}
		s.unlock(rival)
	}
	if o := <-waiter; !errors.Is(o.err, lockkit.ErrUnavailable) {
		s.must(o.err)
		s.expectHeld(o.lease, c)
	}
}
