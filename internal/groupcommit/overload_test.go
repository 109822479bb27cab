package groupcommit_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/refusal"
)

// These tests run on a fake clock, so their store has no database.

const patience, late = 10 * time.Second, 2 * time.Second

// stalledStore finds every row sold out, but only once it is told how its read ends.
type stalledStore struct {
	store
	readEnds chan error
}

func (st stalledStore) Read(_ context.Context, groups []groupcommit.Group[string]) (sheets []*sheet, err error) {
	for range groups {
		sheets = append(sheets, &sheet{})
	}
	return sheets, <-st.readEnds
}

// startStalled returns an engine whose reads end with what is sent on the channel, and all succeed once it is closed.
func startStalled(t *testing.T) (*rig, *engine, chan<- error) {
	st := stalledStore{readEnds: make(chan error)}
	e := groupcommit.New(groupcommit.Config{Lock: groupcommit.NoLock, MaxGroup: 1000, MaxWaiting: 4096}, st, "", patience)
	t.Cleanup(e.Close)
	return &rig{T: t}, e, st.readEnds
}

func TestThoseWhoAreLateShutOutNewcomersUntilTheyAreServed(t *testing.T) {
	for name, c := range map[string]struct {
		calls, rows       int
		waited            time.Duration
		sameRow, otherRow refusal.Code
	}{
		"a crowd that is not late yet": {1000, 1, late - 1, "", ""},
		"a few who are late":           {255, 1, late, "", ""},
		"a late crowd for one row":     {256, 1, late, refusal.Busy, ""},
		"a late crowd for some rows":   {1000, 255, late, refusal.Busy, ""},
		"a late crowd for many rows":   {256, 256, late, refusal.Busy, refusal.Busy},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, e, readEnds := startStalled(t)
				var waits []func() error
				for i := range c.calls {
					waits = append(waits, send(t.Context(), e, fmt.Sprint(i%c.rows), fmt.Sprint(i)))
				}
				time.Sleep(c.waited)
				synctest.Wait()
				r.ends(func() error { return e.CheckRoom("0") }, c.sameRow)
				r.ends(func() error { return e.CheckRoom("other") }, c.otherRow)

				close(readEnds)
				for _, wait := range waits {
					r.ends(wait, refusal.SoldOut)
				}
				if rows, lateRows := e.Rows(); rows != 0 || lateRows != 0 {
					t.Errorf("with nobody waiting, it counts %d rows, and %d late", rows, lateRows)
				}
			})
		})
	}
}

func TestARequestWhosePatienceEndsSeesOutItsAttemptAndMakesNoOther(t *testing.T) {
	for name, c := range map[string]struct {
		readTakes time.Duration
		readEnds  error
		want      refusal.Code
		wantAfter time.Duration
	}{
		"it succeeds":   {patience + time.Second, nil, refusal.SoldOut, patience + time.Second},
		"it fails":      {patience + time.Second, mysql.ErrInvalidConn, refusal.Busy, patience + time.Second},
		"it never ends": {time.Hour, errors.New("too late"), refusal.OutcomeUnknown, patience * 3 / 2},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, e, readEnds := startStalled(t)
				time.AfterFunc(c.readTakes, func() { readEnds <- c.readEnds; close(readEnds) })
				began := time.Now()
				r.ends(send(t.Context(), e, "a", "1"), c.want)
				if took := time.Since(began); took != c.wantAfter {
					t.Errorf("it was answered after %v, want %v", took, c.wantAfter)
				}
			})
		})
	}
}
