package groupcommit_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/database/databasetest"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/refusal"
)

// The tests run the smallest useful store: a request is a ticket, which takes
// one from an account's balance, once, and is answered with what is left.

type account struct {
	ID               string
	Balance, Version int64
}

type entry struct{ AccountID, TransferID string }

type sheet struct {
	account
	seen  map[string]entry
	taken []string
}

const poison = "poison" // a ticket that cannot be stored

func (s *sheet) Decide(ticket string) (int64, error) {
	if _, seen := s.seen[ticket]; seen {
		return s.Balance, nil
	}
	if s.Balance == 0 {
		return 0, refusal.New(refusal.SoldOut, "none left")
	}
	s.Balance--
	s.taken = append(s.taken, ticket)
	return s.Balance, nil
}

func (s *sheet) Changed() bool      { return len(s.taken) > 0 }
func (s *sheet) ReadVersion() int64 { return s.Version }

type store struct{ db *database.DB }

func (st store) Read(ctx context.Context, groups []groupcommit.Group[string]) ([]*sheet, error) {
	ids := groupcommit.NewLookup[string, account](len(groups))
	var pairs []database.Pair
	for i, group := range groups {
		ids.Want(i, group.Key)
		for _, ticket := range group.Requests {
			pairs = append(pairs, database.Pair{First: group.Key, Second: ticket})
		}
	}
	var (
		accounts []account
		entries  []entry
	)
	reads := st.db.Reads()
	reads.ByID(&accounts, "accounts", ids.Keys())
	reads.ByPair(&entries, database.PairQuery{Select: "*", Table: "entries", First: "account_id", Second: "transfer_id"}, pairs)
	err := reads.Flush(ctx)
	seen := map[string]entry{}
	for _, e := range entries {
		seen[e.TransferID] = e
	}
	var sheets []*sheet
	for i, found := range ids.Deal(accounts, func(a account) string { return a.ID }) {
		sheets = append(sheets, &sheet{account: found[groups[i].Key], seen: seen})
	}
	return sheets, err
}

func (store) LockRows(ctx context.Context, tx *database.Tx, sheets []*sheet) (map[string]int64, error) {
	var ids []string
	for _, s := range sheets {
		ids = append(ids, s.ID)
	}
	return tx.LockRows(ctx, "accounts", ids, database.SkipLocked)
}

func (store) Write(tx *database.Tx, sheets []*sheet) {
	accounts := &database.Rows{Table: "accounts", Columns: "id, balance, version, created_at"}
	entries := &database.Rows{Table: "entries", Columns: "account_id, transfer_id, amount"}
	for _, s := range sheets {
		accounts.Add(s.ID, s.Balance, s.Version+1, 0)
		for _, ticket := range s.taken {
			if ticket == poison {
				entries.Add(s.ID, ticket, "not a number")
			} else {
				entries.Add(s.ID, ticket, -1)
			}
		}
	}
	tx.Overwrite(accounts, "balance, version")
	tx.Insert(entries)
}

type engine = groupcommit.Engine[string, int64, *sheet]

// rig is a database with the accounts a, b and c, and the configuration of engines on it.
type rig struct {
	*testing.T
	groupcommit.Config
	patience time.Duration

	commits, refusals atomic.Int64
}

func newRig(t *testing.T, url string, balance int) *rig {
	t.Helper()
	r := &rig{T: t, patience: time.Minute}
	r.Config = groupcommit.Config{
		DB: databasetest.Open(t, url), Lock: groupcommit.NoLock, MaxGroup: 1000, MaxWaiting: 1000,
		Hooks: groupcommit.Hooks{Committed: func(int) { r.commits.Add(1) }, FenceRefused: func() { r.refusals.Add(1) }},
	}
	rows := &database.Rows{Table: "accounts", Columns: "id, balance, version, created_at"}
	for _, id := range []string{"a", "b", "c"} {
		rows.Add(id, balance, 0, 0)
	}
	if err := r.DB.Insert(t.Context(), rows); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) start() *engine {
	e := groupcommit.New(r.Config, store{r.DB}, "account/", r.patience)
	r.Cleanup(e.Close)
	return e
}

func (r *rig) expect(id string, balance, tickets int64) {
	r.Helper()
	gotBalance := databasetest.Number(r.T, r.DB, "SELECT balance FROM accounts WHERE id = ?", id)
	gotTickets := databasetest.Number(r.T, r.DB, "SELECT COUNT(*) FROM entries WHERE account_id = ?", id)
	if gotBalance != balance || gotTickets != tickets {
		r.Errorf("%s has %d left and %d tickets, want %d and %d", id, gotBalance, gotTickets, balance, tickets)
	}
}

// gate holds back all who reach it until it is opened.
type gate struct {
	opened  chan struct{}
	open    func()
	reached atomic.Int64
}

func (r *rig) newGate() *gate {
	g := &gate{opened: make(chan struct{})}
	g.open = sync.OnceFunc(func() { close(g.opened) })
	context.AfterFunc(r.Context(), g.open)
	return g
}

func (g *gate) lock(ctx context.Context, _ string) (int64, func(), error) {
	g.reached.Add(1)
	select {
	case <-g.opened:
		return 1, func() {}, nil
	case <-ctx.Done():
		return 0, nil, ctx.Err()
	}
}

func (g *gate) at(checkpoint string) func(string) {
	return func(name string) {
		if name == checkpoint {
			g.reached.Add(1)
			<-g.opened
		}
	}
}

func (r *rig) await(g *gate, count int64) {
	r.Helper()
	databasetest.Eventually(r.T, "the gate was reached", func() bool { return g.reached.Load() >= count })
}

// send starts a request, and returns a function that waits for its error.
func send(ctx context.Context, e *engine, id, ticket string) func() error {
	done := make(chan error, 1)
	go func() {
		_, err := e.Do(ctx, id, ticket)
		done <- err
	}()
	return sync.OnceValue(func() error { return <-done })
}

func (r *rig) ends(wait func() error, want refusal.Code) {
	r.Helper()
	if err := wait(); refusal.CodeOf(err) != want || want == "" && err != nil {
		r.Errorf("got %v (%s), want %q", err, refusal.CodeOf(err), want)
	}
}
