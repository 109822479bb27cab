// Package groupcommit changes a row under its lock, for many requests at once.
//
// Holding a lock costs round trips and a commit, however much is done inside.
// So the requests that wait for the same row's lock form a group, and the group
// takes the lock once, reads once and commits once. There is no timer: a lone
// request is a group of one and is not delayed. Groups for different rows that
// are ready together also share their statements.
//
// The whole of it is the function Engine.settle.
package groupcommit

import (
	"context"
	"sync"
	"time"

	"github.com/seckill/seckill/internal/database"
)

// Sheet is a group's private copy of its row and of whatever else its requests depend on.
type Sheet[Request, Answer any] interface {
	// Decide answers one request and notes its effects on the sheet, where the next request sees them.
	// It does no I/O. If the request's own rows are already there, it answers from them.
	Decide(Request) (Answer, error)
	// Changed reports whether there is anything to write.
	Changed() bool
	// ReadVersion is the version that the row had when it was read.
	ReadVersion() int64
}

// Store reads and writes the sheets of one kind of row.
type Store[Request, Answer any, S Sheet[Request, Answer]] interface {
	// Read returns a sheet for each group. It runs outside any transaction, and must read the row before all else.
	Read(ctx context.Context, groups []Group[Request]) ([]S, error)
	// LockRows takes the database's locks on the sheets' rows, and returns the version of each row that it locked.
	LockRows(ctx context.Context, tx *database.Tx, sheets []S) (map[string]int64, error)
	// Write stores what was decided, and raises the version of each row that changed.
	Write(tx *database.Tx, sheets []S)
}

// Group is what a Store is told of the requests that it reads for.
type Group[Request any] struct {
	Key      string    // the row's id
	Requests []Request // in order of arrival
	InDoubt  bool      // an earlier attempt at some of them may have committed
	Holder   Holder
}

// Holder says under whose lock a group is written, for the record.
type Holder struct {
	Instance  string
	LockToken int64
}

// LockFunc waits for the named lock. Calling unlock gives it back.
type LockFunc func(ctx context.Context, name string) (token int64, unlock func(), err error)

// NoLock lets everyone in at once.
func NoLock(context.Context, string) (token int64, unlock func(), err error) {
	return 0, func() {}, nil
}

// Config is what the engines of a process have in common.
type Config struct {
	DB         *database.DB
	Lock       LockFunc
	Unfenced   bool // write even if the row has changed since it was read
	MaxGroup   int  // requests in one group; 1 is the textbook lock for each request
	MaxWaiting int  // requests in the engine, beyond which it refuses at once
	Instance   string
	Hooks      Hooks
}

// Hooks watch an engine at work. Any of them may be nil.
type Hooks struct {
	Committed    func(groupSize int)
	FenceRefused func()
	// Checkpoint is called with AfterRead and InTransaction, the two moments at which a frozen holder is dangerous.
	Checkpoint func(name string)
}

// The checkpoints.
const (
	AfterRead     = "after-read"     // between a read and the write that was decided on it
	InTransaction = "in-transaction" // before COMMIT
)

func (h Hooks) checkpoint(name string) {
	if h.Checkpoint != nil {
		h.Checkpoint(name)
	}
}

// Engine runs the requests for one kind of row.
type Engine[Request, Answer any, S Sheet[Request, Answer]] struct {
	config     Config
	store      Store[Request, Answer, S]
	lockPrefix string
	patience   time.Duration

	queue     *queue[Request, Answer]
	reader    *stage[*attempt[Request, Answer, S]]
	committer *stage[*attempt[Request, Answer, S]]
	running   sync.WaitGroup // the groups
}

// New starts an engine. A row's lock is named lockPrefix and its id, and a request waits patience for it.
func New[Request, Answer any, S Sheet[Request, Answer]](
	config Config, store Store[Request, Answer, S], lockPrefix string, patience time.Duration,
) *Engine[Request, Answer, S] {
	e := &Engine[Request, Answer, S]{config: config, store: store, lockPrefix: lockPrefix, patience: patience}
	e.queue = newQueue(config.MaxGroup, config.MaxWaiting, func(g *group[Request, Answer]) {
		e.running.Go(func() { e.settle(g) })
	})
	e.reader = startStage(maxGroups, e.readAll)
	e.committer = startStage(maxGroups, e.commitAll)
	return e
}

// CheckRoom returns the refusal that Do would give at once, for callers who can save work by asking first.
func (e *Engine[Request, Answer, S]) CheckRoom(key string) error { return e.queue.checkRoom(key) }

// Do runs a request against the row with the given id, and returns once its effects are committed.
// If it cannot, it refuses with Busy when nothing was done, and with OutcomeUnknown when something may have been.
func (e *Engine[Request, Answer, S]) Do(ctx context.Context, key string, request Request) (Answer, error) {
	c := &call[Request, Answer]{request: request, done: make(chan struct{})}
	if err := e.queue.admit(key, c); err != nil {
		return c.answer, err
	}

	defer time.AfterFunc(e.patience/lateShare, func() { e.queue.markLate(key, c) }).Stop()
	if !c.await(ctx, e.patience) {
		// Leaving a group that is already at work would waste that work, and leave the caller in doubt.
		if e.queue.grantOvertime(c) {
			c.await(ctx, e.patience/2)
		}
		e.queue.abandon(key, c)
	}
	return c.answer, c.err
}

// Close refuses new requests, and waits for the others to end and for their locks to be released.
func (e *Engine[Request, Answer, S]) Close() {
	e.queue.close()
	e.running.Wait()
	e.reader.stop()
	e.committer.stop()
}
