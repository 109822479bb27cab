// Package memlock keeps locks in the memory of one process. It excludes nobody
// in any other process, and suits tests and programs that run as one instance.
package memlock

import (
	"container/list"
	"context"
	"sync"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

// A Store is a set of locks. Lockers that are given the same Store exclude each other.
type Store struct {
	mu       sync.Mutex
	queues   map[string]*list.List // of *claim; the first holds the lock
	marks    map[string]int64
	sequence int64
}

// New returns an empty Store.
func New() *Store {
	return &Store{queues: map[string]*list.List{}, marks: map[string]int64{}}
}

// Claim implements driver.Driver.
func (s *Store) Claim(request driver.Request) driver.Claim {
	return &claim{store: s, request: request, first: make(chan struct{})}
}

// Mark implements driver.Driver.
func (s *Store) Mark(_ context.Context, name string, floor int64) (int64, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if floor > s.marks[name] {
		s.marks[name] = floor
	}
	return s.marks[name], nil
}

// Ping implements driver.Driver.
func (*Store) Ping(context.Context) error { return nil }

// Guarantees implements driver.Driver.
func (*Store) Guarantees() driver.Guarantees {
	return driver.Guarantees{Queue: true, LeasePerCall: true, SurvivesReconnect: true, TokensSurviveDataLoss: true}
}

// Close implements driver.Driver. The Store stays usable by its other Lockers.
func (*Store) Close() error { return nil }

// A claim never expires here: its holder cannot die without the Store, and
// lockkit itself releases a lease that has run out.
type claim struct {
	store   *Store
	request driver.Request
	place   *list.Element
	first   chan struct{} // closed when the claim reaches the front
}

func (c *claim) Acquire(ctx context.Context) (driver.Grant, error) {
	if !c.enqueue() {
		return driver.Grant{}, driver.ErrBusy
	}
	select {
	case <-c.first:
	case <-ctx.Done():
		return driver.Grant{}, ctx.Err()
	}
	s, now := c.store, time.Now()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sequence = max(s.sequence+1, now.UnixMicro()) // the clock keeps tokens rising across a restart
	return driver.Grant{Sequence: s.sequence, Lease: c.request.Lease, Confirmed: now}, nil
}

func (c *claim) enqueue() bool {
	s := c.store
	s.mu.Lock()
	defer s.mu.Unlock()
	queue, held := s.queues[c.request.Name]
	if held && !c.request.Wait {
		return false
	}
	if !held {
		queue = list.New()
		s.queues[c.request.Name] = queue
		close(c.first)
	}
	c.place = queue.PushBack(c)
	return true
}

func (*claim) Renew(context.Context) error { return nil }

func (c *claim) Release(context.Context) error {
	if c.place == nil {
		return nil
	}
	s := c.store
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.queues[c.request.Name]
	held := queue.Front() == c.place
	queue.Remove(c.place)
	c.place = nil
	switch {
	case queue.Len() == 0:
		delete(s.queues, c.request.Name)
	case held:
		close(queue.Front().Value.(*claim).first)
	}
	return nil
}
