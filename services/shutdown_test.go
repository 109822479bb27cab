//go:build unix

package services_test

import (
	"context"
	"regexp"
	"syscall"
	"testing"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/lockkit/lockurl"
)

func TestSIGTERMFailsNoAcceptedRequestAndLeavesNoLock(t *testing.T) {
	t.Parallel()
	s := open(t, setup{flags: []string{"--lease=10m"}}) // a lock that was left behind would outlast the test
	leaving := s.Orders[0]
	hot, held := s.product(1e6, nil), s.product(1, nil)

	release := s.hold("product/" + held)
	waiter := later(s, func() reply { return s.seckill("ann", held, via(leaving)) })
	s.eventually("a request waits for its lock", func() bool { return s.metric("lockkit_waiters", leaving) > 0 })
	buying := later(s, func() int { return s.buyUntilRefused(leaving, hot) })
	s.eventually("the sale is under way", func() bool { return s.stock(hot) < 1e6-50 })

	s.check(syscall.Kill(leaving.Process().PID(), syscall.SIGTERM))
	s.eventually("it drains", func() bool { return s.log.line(leaving.Name, "draining") != "" })
	release()
	waiter().is("201")
	s.check(leaving.Process().Wait())
	equal(s, "units sold", buying(), 1e6-s.stock(hot))

	locker := must(lockurl.New(s.lockURL))
	defer locker.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	_, err := locker.LockAll(ctx, []string{"product/" + hot, "product/" + held, "job/expiry", "job/settlement"})
	s.check(err)
}

// buyUntilRefused keeps an instance busy until it takes no more connections, and returns the number of orders.
func (s shop) buyUntilRefused(instance *fleet.Instance, product string) (orders int) {
	const clients = 16
	// A connection that the kernel had queued, and the service had not yet accepted, is reset.
	unaccepted := regexp.MustCompile("connection refused|connection reset|broken pipe")
	won := make([]int, clients)
	for _, last := range crowd(clients, func(client int) reply {
		for ; ; won[client]++ {
			if r := s.seckill(s.name("buyer"), product, via(instance)); r.outcome != "201" {
				return r
			}
		}
	}) {
		if !unaccepted.MatchString(last.body) {
			s.Errorf("a client's last request got %s: %s", last.outcome, last.body)
		}
	}
	for _, n := range won {
		orders += n
	}
	return orders
}
