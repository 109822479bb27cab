package groupcommit_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/database/databasetest"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

// queueUp sends tickets one by one, each once the last is waiting for the lock.
func (r *rig) queueUp(ctx context.Context, e *engine, id string, tickets ...string) (waits []func() error) {
	for _, ticket := range tickets {
		before := e.Queued()
		waits = append(waits, send(ctx, e, id, ticket))
		databasetest.Eventually(r.T, "the request queued", func() bool { return e.Queued() > before })
	}
	return waits
}

func TestThoseWhoWaitTogetherCommitTogetherInOrderOfArrival(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		r := newRig(t, url, 2)
		lock := r.newGate()
		r.Lock = lock.lock
		e := r.start()
		leaving, leave := context.WithCancel(t.Context())
		leaver := r.queueUp(leaving, e, "a", "0")[0]
		waits := r.queueUp(t.Context(), e, "a", "1", "2", "3")
		leave()
		r.ends(leaver, refusal.Busy)

		lock.open()
		for i, want := range []refusal.Code{"", "", refusal.SoldOut} {
			r.ends(waits[i], want)
		}
		r.expect("a", 0, 2)
		if r.commits.Load() != 1 || lock.reached.Load() != 1 {
			t.Errorf("%d commits under %d locks, want 1 and 1", r.commits.Load(), lock.reached.Load())
		}
	})
}

func TestARefusalNeedsNoLockAndIsNeverCached(t *testing.T) {
	r := newRig(t, sandboxtest.Database(t), 0)
	lock := r.newGate()
	r.Lock = lock.lock
	e := r.start()
	r.ends(send(t.Context(), e, "a", "1"), refusal.SoldOut)
	if lock.reached.Load() != 0 {
		t.Error("the lock was asked for")
	}
	lock.open()
	if _, err := r.DB.SQL.ExecContext(t.Context(), "UPDATE accounts SET balance = 1 WHERE id = 'a'"); err != nil {
		t.Fatal(err)
	}
	r.ends(send(t.Context(), e, "a", "1"), "")
}

func TestOnlyTheFenceStopsAStaleHolder(t *testing.T) {
	for _, unfenced := range []bool{false, true} {
		r := newRig(t, sandboxtest.Database(t), 1)
		r.Unfenced = unfenced
		other := r.start()
		frozen := r.newGate()
		r.Hooks.Checkpoint = frozen.at(groupcommit.AfterRead)
		stale := send(t.Context(), r.start(), "a", "stale")
		r.await(frozen, 1)
		r.ends(send(t.Context(), other, "a", "fresh"), "")
		frozen.open()
		if unfenced {
			r.ends(stale, "")
			r.expect("a", 0, 2)
			continue
		}
		r.ends(stale, refusal.SoldOut)
		r.expect("a", 0, 1)
		if r.refusals.Load() != 1 {
			t.Errorf("%d fence refusals, want 1", r.refusals.Load())
		}
	}
}

func TestGivingUpSaysWhetherAnythingMayHaveBeenDone(t *testing.T) {
	r := newRig(t, sandboxtest.Database(t), 5)
	frozen := r.newGate()
	r.Hooks.Checkpoint = frozen.at(groupcommit.InTransaction)
	leaving, leave := context.WithCancel(t.Context())
	sealed := send(leaving, r.start(), "a", "1")
	r.await(frozen, 1)
	leave()
	r.ends(sealed, refusal.OutcomeUnknown)
	frozen.open()
	databasetest.Eventually(t, "the abandoned group committed", func() bool { return r.commits.Load() == 1 })

	r.Lock, r.patience = r.newGate().lock, time.Second
	r.ends(send(t.Context(), r.start(), "a", "2"), refusal.Busy)
	r.Lock = func(context.Context, string) (int64, func(), error) { return 0, nil, errors.New("down") }
	r.ends(send(t.Context(), r.start(), "a", "3"), refusal.Busy)
	r.expect("a", 4, 1)
}

func TestOneRowCannotFillTheQueue(t *testing.T) {
	r := newRig(t, sandboxtest.Database(t), 9)
	lock := r.newGate()
	r.Lock, r.MaxWaiting = lock.lock, 4
	e := r.start()
	waits := r.queueUp(t.Context(), e, "a", "1", "2", "3")
	r.ends(send(t.Context(), e, "a", "4"), refusal.Busy)
	waits = append(waits, r.queueUp(t.Context(), e, "b", "5")...)
	r.ends(send(t.Context(), e, "c", "6"), refusal.Busy)
	lock.open()
	for _, wait := range waits {
		r.ends(wait, "")
	}
	r.ends(send(t.Context(), e, "c", "6"), "")
}

func TestSmallGroupsMakeAShortQueue(t *testing.T) {
	const room = 256
	r := newRig(t, sandboxtest.Database(t), room)
	lock := r.newGate()
	r.Lock, r.MaxGroup, r.MaxWaiting = lock.lock, 1, 4096
	e := r.start()
	ctx, hangUp := context.WithCancel(t.Context())
	var waits []func() error
	for i := range room {
		waits = append(waits, send(ctx, e, "a", fmt.Sprint(i)))
	}
	r.await(lock, room)
	r.ends(send(t.Context(), e, "a", "one too many"), refusal.Busy)
	hangUp()
	for _, wait := range waits {
		r.ends(wait, refusal.Busy)
	}
}

func TestAGroupThatCannotBeStoredFailsAlone(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		r := newRig(t, url, 5)
		committing, decided := r.newGate(), r.newGate()
		decided.open()
		r.Hooks.Checkpoint = func(name string) {
			decided.at(groupcommit.AfterRead)(name)
			committing.at(groupcommit.InTransaction)(name)
		}
		e := r.start()
		first := send(t.Context(), e, "a", "1")
		r.await(committing, 1)
		bad, good := send(t.Context(), e, "b", poison), send(t.Context(), e, "c", "2")
		r.await(decided, 3)
		committing.open()

		r.ends(first, "")
		r.ends(good, "")
		if err := bad(); err == nil || refusal.CodeOf(err) != "" {
			t.Errorf("got %v, want the database's error", err)
		}
		r.expect("b", 5, 0)
		r.expect("c", 4, 1)
	})
}

func TestALostCommitOrItsLostReplyCountsOnce(t *testing.T) {
	proxy, url := sandboxtest.Proxy(t, sandboxtest.MySQL(t))
	r := newRig(t, url, 2)
	e := r.start()
	for i, drop := range []func(string) <-chan struct{}{proxy.DropRequest, proxy.DropReply} {
		dropped := drop("COMMIT")
		r.ends(send(t.Context(), e, "a", fmt.Sprint(i)), "")
		<-dropped
		r.expect("a", int64(1-i), int64(1+i))
	}
}

// The retry reads while the first attempt is still running on the server, and so cannot see it.
func TestACommitThatOutlivesItsConnectionCountsOnce(t *testing.T) {
	direct := sandboxtest.MySQL(t)
	proxy, url := sandboxtest.Proxy(t, direct)
	r, watcher := newRig(t, url, 2), databasetest.Open(t, direct)
	if _, err := watcher.SQL.ExecContext(t.Context(), "CREATE TRIGGER slow BEFORE INSERT ON entries FOR EACH ROW DO SLEEP(1)"); err != nil {
		t.Fatal(err)
	}
	outcome := send(t.Context(), r.start(), "a", "1")
	databasetest.Eventually(t, "the write is under way", func() bool {
		const sleepers = "SELECT COUNT(*) FROM information_schema.processlist WHERE db = DATABASE() AND state = 'User sleep'"
		return databasetest.Number(t, watcher, sleepers) > 0 || r.commits.Load() > 0 // a stalled machine can miss the second
	})
	proxy.Cut()
	r.ends(outcome, "")
	r.expect("a", 1, 1)
}

func TestAnOutageIsRefusedAndOutlived(t *testing.T) {
	proxy, url := sandboxtest.Proxy(t, sandboxtest.MySQL(t))
	r := newRig(t, url, 2)
	e := r.start()
	proxy.Refuse()
	r.ends(send(t.Context(), e, "a", "1"), refusal.Busy)
	proxy.Heal()
	r.ends(send(t.Context(), e, "a", "1"), "")
	r.expect("a", 1, 1)
}

// Whatever the size of groups, and however callers come and go, the replies agree with the rows.
func TestTheFenceAloneKeepsRivalEnginesRight(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		const balance = 40
		r := newRig(t, url, balance)
		var engines []*engine
		for _, r.MaxGroup = range []int{1, 7, 1000} {
			engines = append(engines, r.start())
		}
		random := rand.New(rand.NewPCG(1, 1))
		var replies sync.Map
		var callers sync.WaitGroup
		for i := range 300 {
			e, id, patience := engines[random.IntN(3)], string(rune('a'+random.IntN(3))), time.Minute
			if random.IntN(4) == 0 {
				patience = time.Duration(random.IntN(20)) * time.Millisecond
			}
			callers.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				_, err := e.Do(ctx, id, fmt.Sprint(i))
				replies.Store(fmt.Sprint(i), err)
			})
		}
		callers.Wait()
		for ticket, reply := range replies.Range {
			err, _ := reply.(error)
			stored := databasetest.Number(t, r.DB, "SELECT COUNT(*) FROM entries WHERE transfer_id = ?", ticket) == 1
			if stored != (err == nil) && refusal.CodeOf(err) != refusal.OutcomeUnknown {
				t.Errorf("ticket %s: stored is %v, but the reply was %v", ticket, stored, err)
			}
		}
		for _, id := range []string{"a", "b", "c"} {
			r.expect(id, 0, balance)
		}
	})
}
