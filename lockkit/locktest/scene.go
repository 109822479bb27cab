package locktest

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
)

// A scene is one running case, with a lock name of its own.
type scene struct {
	*testing.T
	backend  Backend
	promised driver.Guarantees
	name     string
}

// A network is one client's way to the store: a proxy for each server.
type network []*faultproxy.Proxy

func (s *scene) network() network {
	n := make(network, len(s.backend.Servers))
	for i, server := range s.backend.Servers {
		proxy, err := faultproxy.New(server)
		s.must(err)
		s.Cleanup(proxy.Close)
		n[i] = proxy
	}
	return n
}

func (n network) each(fault func(*faultproxy.Proxy)) {
	for _, proxy := range n {
		fault(proxy)
	}
}

// drop arms every proxy to drop the next request or reply, and returns a test of whether one has.
func (n network) drop(arm func(*faultproxy.Proxy, string) <-chan struct{}) (hit func() bool) {
	var hits []<-chan struct{}
	n.each(func(p *faultproxy.Proxy) { hits = append(hits, arm(p, "")) })
	return func() bool {
		for _, h := range hits {
			select {
			case <-h:
				return true
			default:
			}
		}
		return false
	}
}

func (n network) requests() (total int64) {
	n.each(func(p *faultproxy.Proxy) { total += p.Requests() })
	return total
}

// client returns a connected Locker that stands for a process of its own.
func (s *scene) client(lease time.Duration) *lockkit.Locker { return s.clientOn(nil, lease) }

func (s *scene) clientOn(n network, lease time.Duration) *lockkit.Locker {
	addresses := s.backend.Servers
	if n != nil {
		addresses = nil
		n.each(func(p *faultproxy.Proxy) { addresses = append(addresses, p.Addr()) })
	}
	locker := lockkit.New(s.backend.Open(s.T, addresses, lease), lockkit.WithLease(lease))
	s.Cleanup(func() {
		n.each((*faultproxy.Proxy).Heal)
		if err := locker.Close(); err != nil {
			s.Errorf("Close: %v", err)
		}
	})
	s.awaitPing(locker)
	return locker
}

func (s *scene) awaitPing(locker *lockkit.Locker) {
	s.Helper()
	s.eventually("the store answers a ping", func() bool { return locker.Ping(s.within(patience)) == nil })
}

func (s *scene) within(timeout time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(s.Context(), timeout)
	s.Cleanup(cancel)
	return ctx
}

func (s *scene) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// expect checks that err matches want, and none of the other ways in which a call can fail.
func (s *scene) expect(what string, err, want error) {
	s.Helper()
	for _, kind := range []error{lockkit.ErrBusy, lockkit.ErrLost, lockkit.ErrUnavailable, context.Canceled, context.DeadlineExceeded} {
		if errors.Is(err, kind) != errors.Is(want, kind) {
			s.Fatalf("%s: got %v, want %v", what, err, want)
		}
	}
}

func (s *scene) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (s *scene) lock(locker *lockkit.Locker, options ...lockkit.Option) *lockkit.Lease {
	s.Helper()
	lease, err := locker.Lock(s.within(patience), s.name, options...)
	s.must(err)
	return lease
}

func (s *scene) unlock(lease *lockkit.Lease) {
	s.Helper()
	s.must(lease.Unlock(s.within(patience)))
}

type outcome struct {
	lease *lockkit.Lease
	err   error
}

// enqueue starts a Lock of the held name and, where there is a queue, returns once that call has its place.
func (s *scene) enqueue(locker *lockkit.Locker, options ...lockkit.Option) <-chan outcome {
	s.Helper()
	before, ctx, result := s.backend.Leftovers(s.T, s.name), s.within(2*patience), make(chan outcome, 1)
	go func() { // ends with ctx or the Locker
		lease, err := locker.Lock(ctx, s.name, options...)
		result <- outcome{lease, err}
	}()
	if s.promised.Queue {
		s.eventually("the waiter is queued", func() bool { return s.backend.Leftovers(s.T, s.name) > before })
	} else {
		time.Sleep(50 * time.Millisecond)
	}
	return result
}

func (s *scene) granted(waiter <-chan outcome) *lockkit.Lease {
	s.Helper()
	select {
	case o := <-waiter:
		s.must(o.err)
		return o.lease
	case <-time.After(patience):
		s.Fatal("the waiter was not granted the lock")
		return nil
	}
}

func (s *scene) expectHeld(lease *lockkit.Lease, rival *lockkit.Locker) {
	s.Helper()
	_, err := rival.TryLock(s.within(patience), lease.Name())
	s.expect("a rival's TryLock", err, lockkit.ErrBusy)
	s.must(context.Cause(lease.Context()))
}

func (s *scene) expectLoss(lease *lockkit.Lease) {
	s.Helper()
	s.eventually("the holder hears of its loss", func() bool { return lease.Context().Err() != nil })
	s.expect("the lease's cause", context.Cause(lease.Context()), lockkit.ErrLost)
	s.expect("Unlock after a loss", lease.Unlock(s.within(patience)), lockkit.ErrLost)
}

func (s *scene) expectRising(earlier, later *lockkit.Lease) {
	s.Helper()
	if later.Token() <= earlier.Token() {
		s.Fatalf("token %d came after %d", later.Token(), earlier.Token())
	}
}

func (s *scene) expectIdle(names ...string) {
	s.Helper()
	for _, name := range names {
		s.eventually("the store has nothing left for the name", func() bool { return s.backend.Leftovers(s.T, name) == 0 })
	}
}
