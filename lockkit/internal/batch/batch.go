// Package batch lets the concurrent commands of a lock driver share round trips.
package batch

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"time"
)

// stallTime is how long a batch that gets no reply may hold up those behind it.
const stallTime = 100 * time.Millisecond

// ErrClosed is the error of a command that was not sent because its Lane was closed.
var ErrClosed = errors.New("the driver is closed")

// A Result is the outcome of one command.
type Result[R any] struct {
	Reply R
	Err   error
}

// A Lane sends commands of type C, one batch at a time. Those that arrive while a batch
// is in flight make up the next, so a lone command waits for nothing. Set the exported
// fields before its first use.
type Lane[C, R any] struct {
	// Send returns a reply for each command, or an error for them all.
	Send func([]C) ([]R, error)
	// Limit is the most commands in a batch.
	Limit int
	// Key, if set, keeps commands apart: one whose key is in the batch already is sent beside it, alone.
	Key func(C) string
	// Refused, if set, reports whether an error means that nothing was done and one command
	// may be to blame. Each is then sent alone, so that none fails for another's fault.
	Refused func(error) bool

	spareResults sync.Pool // of empty channels

	senders sync.WaitGroup
	mu      sync.Mutex
	wake    chan struct{} // nil until the first sender starts
	pending []request[C, R]
	closed  bool
}

type request[C, R any] struct {
	command C
	results chan<- Result[R]
}

// Submit queues a command. Exactly one result follows, for which results must have room.
func (l *Lane[C, R]) Submit(command C, results chan<- Result[R]) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		results <- Result[R]{Err: ErrClosed}
		return
	}
	l.pending = append(l.pending, request[C, R]{command, results})
	if l.wake == nil {
		l.wake = make(chan struct{}, 1)
		l.senders.Go(l.run)
	}
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// Do waits for a command's reply. If ctx ends first, the command may still run.
func (l *Lane[C, R]) Do(ctx context.Context, command C) (none R, _ error) {
	results, reused := l.spareResults.Get().(chan Result[R])
	if !reused {
		results = make(chan Result[R], 1)
	}
	l.Submit(command, results)
	select {
	case result := <-results:
		l.spareResults.Put(results)
		return result.Reply, result.Err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}

// Close fails the commands that have not been sent.
func (l *Lane[C, R]) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.closed && l.wake != nil {
		close(l.wake)
	}
	for _, r := range l.pending {
		r.results <- Result[R]{Err: ErrClosed}
	}
	l.closed, l.pending = true, nil
}

// Wait returns when the goroutines of a closed Lane have ended.
func (l *Lane[C, R]) Wait() { l.senders.Wait() }

// run sends batches until the Lane closes, or until one stalls. A relief
// then takes over, and this sender ends with its batch.
func (l *Lane[C, R]) run() {
	for {
		batch := l.take()
		if len(batch) == 0 {
			if _, open := <-l.wake; !open {
				return
			}
			continue
		}
		l.senders.Add(1) // for the relief, which may start just as this sender ends
		relief := time.AfterFunc(stallTime, l.relieve)
		l.send(batch)
		if !relief.Stop() {
			return
		}
		l.senders.Done()
		if len(batch) > 1 {
			runtime.Gosched() // those just answered often have a next command, which can share a round trip
		}
	}
}

// relieve sends the whole backlog at once, or it would grow for as long as a server stays silent.
func (l *Lane[C, R]) relieve() {
	defer l.senders.Done()
	for batch := l.take(); len(batch) > 0; batch = l.take() {
		l.senders.Go(func() { l.send(batch) })
	}
	l.run()
}

func (l *Lane[C, R]) take() []request[C, R] {
	l.mu.Lock()
	defer l.mu.Unlock()
	count := min(len(l.pending), l.Limit)
	batch := l.pending[:count:count]
	l.pending = l.pending[count:]
	return batch
}

func (l *Lane[C, R]) send(batch []request[C, R]) {
	if l.Key != nil && len(batch) > 1 {
		batch = l.withoutRepeatedKeys(batch)
	}
	commands := make([]C, len(batch))
	for i, r := range batch {
		commands[i] = r.command
	}
	replies, err := l.Send(commands)
	blameless := err != nil && len(batch) > 1 && l.Refused != nil && l.Refused(err)
	for i, r := range batch {
		switch {
		case blameless:
			l.sendAlone(r)
		case err != nil:
			r.results <- Result[R]{Err: err}
		default:
			r.results <- Result[R]{Reply: replies[i]}
		}
	}
}

// withoutRepeatedKeys sends those that it leaves out.
func (l *Lane[C, R]) withoutRepeatedKeys(batch []request[C, R]) []request[C, R] {
	kept, seen := batch[:0], make(map[string]bool, len(batch))
	for _, r := range batch {
		if key := l.Key(r.command); seen[key] {
			l.sendAlone(r)
		} else {
			kept, seen[key] = append(kept, r), true
		}
	}
	return kept
}

func (l *Lane[C, R]) sendAlone(r request[C, R]) {
	l.senders.Go(func() { l.send([]request[C, R]{r}) })
}
