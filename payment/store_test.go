package payment

import (
	"testing"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/database/databasetest"
)

func TestAGroupThatFoundNoAccountCannotHideItsVersionFromTheFence(t *testing.T) {
	databasetest.OnEach(t, func(t *testing.T, url string) {
		db := databasetest.Open(t, url)
		if err := db.Insert(t.Context(), balanceChanges{"ann": {Version: 1}}.rows()); err != nil {
			t.Fatal(err)
		}
		stale := &sheet{payer: "ann", accounts: map[string]Account{"ann": {ID: "ann", Version: 0}}}
		err := db.Transact(t.Context(), func(tx *database.Tx) error {
			versions, err := store{db}.LockRows(t.Context(), tx, []*sheet{stale, {payer: "ann"}})
			if versions["ann"] != 1 {
				t.Errorf("the fence sees version %d, want 1", versions["ann"])
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	})
}
