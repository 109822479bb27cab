package groupcommit

import (
	"context"
	"errors"
	"time"

	"github.com/seckill/seckill/internal/database"
)

// attempt is one pass of a group through read, decide and commit.
type attempt[Request, Answer any, S Sheet[Request, Answer]] struct {
	group    *group[Request, Answer]
	token    int64
	sheet    S
	outcomes []outcome[Answer]
	err      error // of the last stage
}

var (
	errNeedsLock = errors.New("the group has something to write")
	errFenced    = errors.New("the row has changed since it was read")
)

const fewCalls = 8

// settle is the life of a group: lock, read, decide, commit, unlock, answer.
// Requests keep joining the group until its read begins.
func (e *Engine[Request, Answer, S]) settle(g *group[Request, Answer]) {
	defer g.cancel()
	a := &attempt[Request, Answer, S]{group: g}
	unlock := func() {}

	if g.locking {
		time.Sleep(g.backOff) // zero, unless this is a retry
		var err error
		if a.token, unlock, err = e.config.Lock(g.wanted, e.lockPrefix+g.key); err != nil {
			e.queue.turnAway(g, err)
			return
		}
	}

	err := e.readDecideCommit(a)

	// A few callers need not wait for the unlock. Many, once woken, would crowd it out and keep the next holder waiting.
	if len(g.calls) > fewCalls {
		unlock()
	} else {
		defer unlock()
	}

	if err != nil {
		e.queue.retry(g, err) // its refusals are void too: they counted on its wins
		return
	}
	e.queue.answer(g, a.outcomes)
}

func (e *Engine[Request, Answer, S]) readDecideCommit(a *attempt[Request, Answer, S]) error {
	if e.reader.do(a); a.err != nil {
		return a.err
	}

	a.outcomes = make([]outcome[Answer], len(a.group.calls))
	for i, c := range a.group.calls {
		a.outcomes[i].answer, a.outcomes[i].err = a.sheet.Decide(c.request)
	}
	e.queue.hints.set(a.group.key, a.sheet.Changed())

	// While an earlier commit is in doubt, even a refusal has to pass the fence:
	// only that shows that the earlier commit is not still on its way.
	if !a.sheet.Changed() && !a.group.inDoubt {
		return nil
	}
	if !a.group.locking {
		return errNeedsLock
	}

	e.config.Hooks.checkpoint(AfterRead)
	e.committer.do(a)
	return a.err
}

// readAll reads for all the groups that are ready. Each is sealed first, so no
// request is ever answered from a read that began before it arrived.
func (e *Engine[Request, Answer, S]) readAll(attempts []*attempt[Request, Answer, S]) {
	groups := make([]Group[Request], len(attempts))
	for i, a := range attempts {
		groups[i] = e.queue.seal(a.group)
		groups[i].Holder = Holder{Instance: e.config.Instance, LockToken: a.token}
	}
	sheets, err := e.store.Read(context.Background(), groups)
	for i, a := range attempts {
		if a.err = err; err == nil {
			a.sheet = sheets[i]
		}
	}
}

// commitAll writes all the groups that are ready in one transaction. No caller's
// context applies, as each would then be able to fail all the others.
func (e *Engine[Request, Answer, S]) commitAll(attempts []*attempt[Request, Answer, S]) {
	ctx := context.Background()
	passed := attempts
	err := e.config.DB.Transact(ctx, func(tx *database.Tx) error {
		if !e.config.Unfenced {
			versions, err := e.store.LockRows(ctx, tx, sheetsOf(attempts))
			if err != nil {
				return err
			}
			passed = e.fence(attempts, versions)
		}
		e.store.Write(tx, sheetsOf(passed))
		e.config.Hooks.checkpoint(InTransaction)
		return nil
	})

	// One group is to blame, by reusing another's idempotency key, say. It must fail alone.
	if err != nil && !database.IsTransient(err) && len(passed) > 1 {
		for i := range passed {
			e.commitAll(passed[i : i+1])
		}
		return
	}
	for _, a := range passed {
		if a.err = err; err == nil && e.config.Hooks.Committed != nil {
			e.config.Hooks.Committed(len(a.outcomes))
		}
	}
}

// fence lets through the groups whose rows still have the version that they
// read. That keeps the data right when the lock fails to: when a holder was
// frozen past its lease, or the lock store forgot who held what.
func (e *Engine[Request, Answer, S]) fence(
	attempts []*attempt[Request, Answer, S], versions map[string]int64,
) (passed []*attempt[Request, Answer, S]) {
	for _, a := range attempts {
		if version, locked := versions[a.group.key]; locked && version == a.sheet.ReadVersion() {
			passed = append(passed, a)
			delete(versions, a.group.key) // a second group for this row has now read a stale one
			continue
		}
		a.err = errFenced
		if e.config.Hooks.FenceRefused != nil {
			e.config.Hooks.FenceRefused()
		}
	}
	return passed
}

func sheetsOf[Request, Answer any, S Sheet[Request, Answer]](attempts []*attempt[Request, Answer, S]) []S {
	sheets := make([]S, len(attempts))
	for i, a := range attempts {
		sheets[i] = a.sheet
	}
	return sheets
}
