package groupcommit

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
)

type outcome[Answer any] struct {
	answer Answer
	err    error
}

// call is one request on its way through the engine.
type call[Request, Answer any] struct {
	request Request
	done    chan struct{} // closed once the outcome is set
	outcome[Answer]

	// Guarded by the queue's mutex.
	arrival  uint64
	group    *group[Request, Answer] // nil once it has its outcome
	wasRead  bool
	late     bool
	overtime bool // its patience is spent, so this attempt is its last
	retries  int
	failures int  // of the database
	inDoubt  bool // an earlier attempt may have committed
}

// await reports whether the call got its outcome within limit.
func (c *call[Request, Answer]) await(ctx context.Context, limit time.Duration) bool {
	timeout := time.NewTimer(limit)
	defer timeout.Stop()
	select {
	case <-c.done:
		return true
	case <-ctx.Done():
	case <-timeout.C:
	}
	return false
}

// lane says which open group a call joins.
type lane struct {
	key     string
	locking bool
}

// group is the calls that go through one attempt together. Once sealed, it belongs to its goroutine.
type group[Request, Answer any] struct {
	lane
	backOff time.Duration
	wanted  context.Context // ends if every caller leaves before the seal
	cancel  context.CancelFunc

	calls   []*call[Request, Answer]
	sealed  bool
	inDoubt bool
}

// queue sorts calls into groups, and gives each call exactly one outcome.
type queue[Request, Answer any] struct {
	maxGroup int
	start    func(*group[Request, Answer])
	hints    *hints

	mu       sync.Mutex
	open     map[lane]*group[Request, Answer]
	room     *room
	arrivals uint64
}

func newQueue[Request, Answer any](maxGroup, maxWaiting int, start func(*group[Request, Answer])) *queue[Request, Answer] {
	return &queue[Request, Answer]{
		maxGroup: maxGroup, start: start, hints: newHints(),
		open: map[lane]*group[Request, Answer]{}, room: newRoom(maxGroup, maxWaiting),
	}
}

func (q *queue[Request, Answer]) checkRoom(key string) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.room.check(key)
}

func (q *queue[Request, Answer]) admit(key string, c *call[Request, Answer]) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.room.enter(key); err != nil {
		return err
	}
	q.arrivals++
	c.arrival = q.arrivals
	q.join(lane{key: key, locking: q.hints.wrote(key)}, c)
	return nil
}

func (q *queue[Request, Answer]) markLate(key string, c *call[Request, Answer]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.group != nil {
		c.late = true
		q.room.markLate(key)
	}
}

// join adds a call to its lane's open group, or starts one.
func (q *queue[Request, Answer]) join(l lane, c *call[Request, Answer]) {
	g := q.open[l]
	if g == nil || len(g.calls) >= q.maxGroup {
		g = &group[Request, Answer]{lane: l, backOff: backOff(c.retries)}
		g.wanted, g.cancel = context.WithCancel(context.Background())
		q.open[l] = g
		q.start(g)
	}
	g.calls = append(g.calls, c)
	c.group = g
}

// backOff keeps rivals that have no lock between them from colliding again, and retries from spinning on a stuck row.
func backOff(retries int) time.Duration {
	if retries == 0 {
		return 0
	}
	return rand.N(250 * time.Microsecond << min(retries, 8))
}

// seal ends the joining and leaving of a group.
func (q *queue[Request, Answer]) seal(g *group[Request, Answer]) Group[Request] {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.shut(g)
	g.sealed = true
	slices.SortFunc(g.calls, func(a, b *call[Request, Answer]) int { return cmp.Compare(a.arrival, b.arrival) })
	requests := make([]Request, len(g.calls))
	for i, c := range g.calls {
		requests[i], c.wasRead = c.request, true
		g.inDoubt = g.inDoubt || c.inDoubt
	}
	return Group[Request]{Key: g.key, Requests: requests, InDoubt: g.inDoubt}
}

func (q *queue[Request, Answer]) shut(g *group[Request, Answer]) {
	if q.open[g.lane] == g {
		delete(q.open, g.lane)
	}
}

func (q *queue[Request, Answer]) answer(g *group[Request, Answer], outcomes []outcome[Answer]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for i, c := range g.calls {
		if c.group != nil {
			q.finish(g.key, c, outcomes[i])
		}
	}
}

// turnAway refuses the calls of a group that could not get its lock, but for those that may turn out not to need it.
func (q *queue[Request, Answer]) turnAway(g *group[Request, Answer], cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.shut(g)
	for _, c := range g.calls {
		if c.wasRead {
			q.giveUp(g.key, c, "the lock store is unreachable", cause)
		} else {
			q.join(lane{key: g.key, locking: false}, c)
		}
	}
}

// maxFailures lets a request outlive a dropped connection, yet fail quickly in an outage.
const maxFailures = 4

// retry sends the calls of a failed attempt back to wait for the lock.
func (q *queue[Request, Answer]) retry(g *group[Request, Answer], cause error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, c := range g.calls {
		if c.group == nil {
			continue
		}
		c.inDoubt = c.inDoubt || errors.Is(cause, database.ErrInDoubt)
		switch {
		case errors.Is(cause, errNeedsLock):
		case errors.Is(cause, errFenced) || database.IsDuplicate(cause): // someone else was first; a fresh read will show it
			c.retries++
		case !database.IsTransient(cause) && !c.inDoubt:
			q.finish(g.key, c, outcome[Answer]{err: cause})
			continue
		case c.failures == maxFailures:
			q.giveUp(g.key, c, "the database is unavailable", cause)
			continue
		default:
			c.retries++
			c.failures++
		}
		if c.overtime {
			q.giveUp(g.key, c, waitedTooLong, nil)
		} else {
			q.join(lane{key: g.key, locking: true}, c)
		}
	}
}

// grantOvertime lets a call see out the attempt that it is in, if it is in one.
func (q *queue[Request, Answer]) grantOvertime(c *call[Request, Answer]) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	c.overtime = c.group != nil && c.group.sealed
	return c.overtime
}

const waitedTooLong = "the wait for the lock and the database was too long"

// abandon ends a call whose caller has stopped waiting. Its group goes on without it if it can, and with it if it must.
func (q *queue[Request, Answer]) abandon(key string, c *call[Request, Answer]) {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch g := c.group; {
	case g == nil:
		return // the outcome came just in time
	case g.sealed:
		c.inDoubt = true
	default:
		g.calls = slices.DeleteFunc(g.calls, func(other *call[Request, Answer]) bool { return other == c })
		if len(g.calls) == 0 {
			q.shut(g)
			g.cancel()
		}
	}
	q.giveUp(key, c, waitedTooLong, nil)
}

func (q *queue[Request, Answer]) giveUp(key string, c *call[Request, Answer], why string, cause error) {
	code, advice := refusal.Busy, "; nothing was done"
	if c.inDoubt {
		code, advice = refusal.OutcomeUnknown, "; repeat the request, with the same Idempotency-Key, to learn its outcome"
	}
	q.finish(key, c, outcome[Answer]{err: refusal.Because(cause, code, why+advice)})
}

func (q *queue[Request, Answer]) finish(key string, c *call[Request, Answer], o outcome[Answer]) {
	c.outcome, c.group = o, nil
	close(c.done)
	q.room.leave(key, c.late)
}

func (q *queue[Request, Answer]) close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.room.closed = true
}
