package redislock

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// maxBatch keeps one run of the script to a few milliseconds of the server's time.
	maxBatch = 256
	// stallTime is how long a batch that gets no reply may hold up those behind it.
	stallTime = 100 * time.Millisecond
)

type request struct {
	command
	replies chan<- reply // has room for the reply
}

// A lane sends commands one batch at a time. Those that arrive while a batch is
// in flight make up the next, so a lone command waits for nothing.
type lane struct {
	ctx        context.Context
	goroutines *sync.WaitGroup
	run        func([]request) []reply
	wake       chan struct{}

	mu      sync.Mutex
	pending []request
	started bool
}

// submit queues a command. Exactly one reply follows.
func (l *lane) submit(c command, replies chan<- reply) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.ctx.Err() != nil {
		replies <- reply{err: redis.ErrClosed}
		return
	}
	l.pending = append(l.pending, request{c, replies})
	if !l.started {
		l.started = true
		l.goroutines.Add(1)
		go l.send()
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// do waits for a command's reply. If ctx ends first, the command may still run.
func (l *lane) do(ctx context.Context, c command) reply {
	replies := make(chan reply, 1)
	l.submit(c, replies)
	select {
	case r := <-replies:
		return r
	case <-ctx.Done():
		return reply{err: ctx.Err()}
	}
}

// send runs batches until the driver closes, or until one stalls. A new sender
// then takes over on another connection, and this one ends with its batch.
func (l *lane) send() {
	defer l.goroutines.Done()
	for batch := l.next(); batch != nil; batch = l.next() {
		l.goroutines.Add(1) // for the relief, which may start just as this sender ends
		relief := time.AfterFunc(stallTime, l.send)
		for i, r := range l.run(batch) {
			batch[i].replies <- r
		}
		if !relief.Stop() {
			return
		}
		l.goroutines.Done()
	}
}

// next waits for a batch. It returns nil once the driver has closed.
func (l *lane) next() []request {
	for {
		l.mu.Lock()
		count := min(len(l.pending), maxBatch)
		batch := slices.Clip(l.pending[:count])
		if l.pending = l.pending[count:]; len(l.pending) == 0 {
			l.pending = nil
		}
		l.mu.Unlock()
		if count > 0 {
			return batch
		}
		select {
		case <-l.wake:
		case <-l.ctx.Done():
			return nil
		}
	}
}

// drain fails what is pending once the driver has closed. No sender starts after it.
func (l *lane) drain() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.pending {
		r.replies <- reply{err: redis.ErrClosed}
	}
	l.pending = nil
}
