package database_test

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/database/databasetest"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

type account struct {
	ID        string
	Balance   int64
	CreatedAt database.Time
}

func accounts(ids ...string) *database.Rows {
	rows := &database.Rows{Table: "accounts", Columns: "id, balance, version, created_at"}
	for _, id := range ids {
		rows.Add(id, 1, 0, database.At(time.Unix(0, 0)))
	}
	return rows
}

func find(t *testing.T, db *database.DB, ids ...string) (found []account) {
	t.Helper()
	reads := db.Reads()
	reads.ByID(&found, "accounts", ids)
	if err := reads.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	return found
}

func TestManyPoolsMigrateAtOnce(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		var group errgroup.Group
		for i := range 8 {
			group.Go(func() error {
				db, err := database.Open(t.Context(), url, database.Options{})
				if err != nil {
					return err
				}
				defer db.Close()
				return db.Migrate(t.Context(), []database.Schema{database.Shop, database.Payment}[i%2])
			})
		}
		if err := group.Wait(); err != nil {
			t.Fatal(err)
		}
		if got := databasetest.Number(t, databasetest.Open(t, url), "SELECT COUNT(*) FROM accounts"); got != 2 {
			t.Errorf("the shop has %d accounts of its own, not 2", got)
		}
	})
}

func TestIDsAreExactTextAndThereMayBeAnyNumber(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		db := databasetest.Open(t, url)
		ids := []string{"a", "A", "a ", "á", "1", "01", "张😀", `'; DELETE FROM accounts; --`, `\`, "?"}
		for i := range 8000 { // more than fit in one request
			ids = append(ids, fmt.Sprint("n", i))
		}
		if err := db.Insert(t.Context(), accounts(ids...)); err != nil {
			t.Fatal(err)
		}
		for _, id := range ids[:10] {
			if got := find(t, db, id); len(got) != 1 || got[0].ID != id || !got[0].CreatedAt.Equal(time.Unix(0, 0)) {
				t.Errorf("%q finds %v", id, got)
			}
		}
		if got := find(t, db, append(ids, "missing", "a")...); len(got) != len(ids) {
			t.Errorf("found %d of %d", len(got), len(ids))
		}
	})
}

func TestAFailedStatementUndoesItsTransactionAndLeavesNoneOpen(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		db := databasetest.Open(t, url)
		db.SQL.SetMaxOpenConns(1)
		err := db.Insert(t.Context(), accounts("first"), accounts("shop/sales"), accounts("last"))
		if !database.IsDuplicate(err) || database.IsTransient(err) {
			t.Fatalf("got %v, want a plain duplicate", err)
		}
		if err := db.Insert(t.Context(), accounts("next")); err != nil {
			t.Fatal(err)
		}
		if got := find(t, db, "first", "last", "next"); len(got) != 1 || got[0].ID != "next" {
			t.Errorf("stored %v", got)
		}
	})
}

func TestAFailedQueryIsNotHiddenByThoseBeforeIt(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		reads := databasetest.Open(t, url).Reads()
		var found []account
		reads.ByID(&found, "accounts", []string{"shop/sales"})
		reads.ByID(&found, "no_such_table", []string{"x"})
		if err := reads.Flush(t.Context()); err == nil || !strings.Contains(err.Error(), "no_such_table") {
			t.Errorf("got %v", err)
		}
	})
}

func TestACommitWhoseReplyIsLostIsInDoubt(t *testing.T) {
	t.Parallel()
	proxy, url := sandboxtest.Proxy(t, sandboxtest.MySQL(t))
	db := databasetest.Open(t, url)
	proxy.DropReply("COMMIT")
	if err := db.Insert(t.Context(), accounts("ann")); !errors.Is(err, database.ErrInDoubt) || len(find(t, db, "ann")) != 1 {
		t.Errorf("got %v and %v", err, find(t, db, "ann"))
	}
}

func TestTheServerFreesTheRowOfAFrozenTransactionAndOthersSkipItMeanwhile(t *testing.T) {
	t.Parallel()
	db := databasetest.Open(t, sandboxtest.MySQL(t))
	lock := func(tx *database.Tx, ids ...string) int {
		versions, err := tx.LockRows(t.Context(), "accounts", ids, database.SkipLocked)
		if err != nil {
			t.Fatal(err)
		}
		return len(versions)
	}
	free := func() (count int) {
		if err := db.Transact(t.Context(), func(tx *database.Tx) error { count = lock(tx, "shop/sales", "shop/funding"); return nil }); err != nil {
			t.Fatal(err)
		}
		return count
	}
	err := db.Transact(t.Context(), func(frozen *database.Tx) error {
		lock(frozen, "shop/sales")
		if got := free(); got != 1 {
			t.Errorf("%d rows are free, not 1", got)
		}
		databasetest.Eventually(t, "the row was freed", func() bool { return free() == 2 })
		frozen.Insert(accounts("late"))
		return nil
	})
	if !database.IsTransient(err) || len(find(t, db, "late")) != 0 {
		t.Errorf("the frozen transaction ended with %v", err)
	}
}

func TestABadURLNamesItsFault(t *testing.T) {
	for url, want := range map[string]string{
		"postgres://ann:hunter2@127.0.0.1/shop":           "must begin with",
		"mysql://ann:hunter2@127.0.0.1:1":                 "names no database",
		"mysql://127.0.0.1:1/shop?charset=gbk":            "utf8mb4",
		"sqlite:":                                         "path of a file",
		"sqlite:" + filepath.Join(t.TempDir(), "typo.db"): "typo.db",
	} {
		_, err := database.Open(context.Background(), url, database.Options{MustExist: true})
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}
