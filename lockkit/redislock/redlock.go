package redislock

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/internal/batch"
)

// stragglerTime is how long an undecided vote waits for the rest once a majority has answered.
const stragglerTime = 50 * time.Millisecond

// A Redlock holds a lock while a majority of independent Redis servers grant it.
// It has no queue: those who wait try again after random pauses.
type Redlock struct {
	nodes  []*store
	owners *owners
}

// NewRedlock returns a driver on servers that do not replicate each other, usually three or five.
// Every process must list the same servers, each once.
func NewRedlock(clients []*redis.Client, options ...Option) *Redlock {
	r := &Redlock{owners: newOwners()}
	for _, client := range clients {
		r.nodes = append(r.nodes, newStore(client, configure(options)))
	}
	return r
}

// A tally is the outcome of sending one command to every node.
type tally struct {
	nodes    int
	yes, no  int // replies above zero, and of zero
	highest  int64
	firstErr error
}

func (t tally) majority() int  { return t.nodes/2 + 1 }
func (t tally) carried() bool  { return t.yes >= t.majority() }
func (t tally) defeated() bool { return t.quorate() && t.no > t.nodes-t.majority() }
func (t tally) quorate() bool  { return t.yes+t.no >= t.majority() }

func (t tally) failure() error {
	if t.nodes == 0 {
		return errors.New("a Redlock needs at least one node")
	}
	return fmt.Errorf("no majority of %d Redlock nodes (%d agreed, %d declined): %w", t.nodes, t.yes, t.no, t.firstErr)
}

// vote sends c to all nodes at once, and returns as soon as the outcome is known, so that a stalled node delays nothing.
func (r *Redlock) vote(ctx context.Context, c command) tally {
	replies := make(chan batch.Result[reply], len(r.nodes))
	for _, node := range r.nodes {
		node.laneOf(c.keys).Submit(c, replies)
	}
	t := tally{nodes: len(r.nodes)}
	var impatience <-chan time.Time
	for answered := 0; answered < t.nodes && !t.carried() && !t.defeated(); answered++ {
		if impatience == nil && t.quorate() {
			impatience = time.After(stragglerTime)
		}
		select {
		case answer := <-replies:
			t.count(replyOf(answer.Reply, answer.Err))
		case <-impatience:
			t.count(reply{err: context.DeadlineExceeded})
			return t
		case <-ctx.Done():
			t.count(reply{err: ctx.Err()})
			return t
		}
	}
	return t
}

func (t *tally) count(r reply) {
	switch {
	case r.err != nil:
		t.firstErr = cmp.Or(t.firstErr, r.err)
	case r.value > 0:
		t.yes++
		t.highest = max(t.highest, r.value)
	default:
		t.no++
	}
}

// Claim implements driver.Driver.
func (r *Redlock) Claim(request driver.Request) driver.Claim {
	return &majorityClaim{redlock: r, request: request, keys: keysOf(request.Name)}
}

// Mark implements driver.Driver. Any two majorities share a node, so a read sees every earlier write.
func (r *Redlock) Mark(ctx context.Context, name string, floor int64) (int64, error) {
	k := keysOf(name)
	t := r.vote(ctx, command{op: opMark, keys: &k, number: floor})
	if !t.quorate() {
		return 0, t.failure()
	}
	return t.highest, nil
}

// Ping implements driver.Driver.
func (r *Redlock) Ping(ctx context.Context) error {
	k := keysOf("")
	if t := r.vote(ctx, command{op: opPing, keys: &k}); !t.carried() {
		return t.failure()
	}
	return nil
}

// Guarantees implements driver.Driver.
func (*Redlock) Guarantees() driver.Guarantees {
	return driver.Guarantees{LeasePerCall: true, SurvivesReconnect: true, TokensSurviveDataLoss: true}
}

// Close implements driver.Driver.
func (r *Redlock) Close() error {
	var errs []error
	for _, node := range r.nodes {
		errs = append(errs, node.close())
	}
	return errors.Join(errs...)
}
