package payment

import (
	"context"
	"maps"
	"slices"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/groupcommit"
)

// store reads and writes sheets, in a few statements however many there are.
type store struct{ db *database.DB }

// Read reads the accounts before the keys, so that whoever finds the money gone also finds their own transfer that took it.
func (st store) Read(ctx context.Context, groups []groupcommit.Group[Transfer]) ([]*sheet, error) {
	ids := groupcommit.NewLookup[string, Account](len(groups))
	keys := groupcommit.NewLookup[database.Pair, Transfer](len(groups))
	for i, group := range groups {
		ids.Want(i, group.Key)
		for _, t := range group.Requests {
			ids.Want(i, t.ToID)
			keys.Want(i, t.key())
		}
	}
	var (
		accounts []Account
		earlier  []Transfer
	)
	reads := st.db.Reads()
	reads.ByID(&accounts, "accounts", ids.Keys())
	reads.ByPair(&earlier, database.PairQuery{
		Select: "*", Table: "transfers", Index: "transfers_by_key", First: "caller", Second: "idempotency_key",
	}, keys.Keys())
	if err := reads.Flush(ctx); err != nil {
		return nil, err
	}

	accountsOf := ids.Deal(accounts, func(a Account) string { return a.ID })
	byKeyOf := keys.Deal(earlier, Transfer.key)
	sheets := make([]*sheet, len(groups))
	for i, group := range groups {
		sheets[i] = &sheet{payer: group.Key, accounts: accountsOf[i], byKey: byKeyOf[i], lockToken: group.Holder.LockToken}
	}
	return sheets, nil
}

// LockRows locks payers and payees together and in one order, so that opposite transfers cannot deadlock.
func (store) LockRows(ctx context.Context, tx *database.Tx, sheets []*sheet) (map[string]int64, error) {
	var ids []string
	for _, s := range sheets {
		ids = slices.AppendSeq(ids, maps.Keys(s.accounts))
	}
	versions, err := tx.LockRows(ctx, "accounts", ids, database.WaitForLocked)
	for _, s := range sheets {
		if _, locked := versions[s.payer]; !locked && !s.payerExists() {
			versions[s.payer] = s.ReadVersion() // its declined charges spend nothing, so there is nothing to fence
		}
	}
	return versions, err
}

// Write appends to the ledger, and changes each balance by the sum of its new entries.
func (store) Write(tx *database.Tx, sheets []*sheet) {
	transfers := &database.Rows{
		Table:   "transfers",
		Columns: "id, kind, status, caller, idempotency_key, from_id, to_id, amount, order_id, lock_token, created_at",
	}
	entries := &database.Rows{Table: "entries", Columns: "account_id, transfer_id, amount"}
	changes := balanceChanges{}
	for _, s := range sheets {
		if s.Changed() && s.payerExists() {
			changes.of(s.payer).Version++
		}
		for _, t := range s.made {
			transfers.Add(t.ID, string(t.Kind), string(t.Status), t.Caller, t.IdempotencyKey, t.FromID, t.ToID, t.Amount,
				database.OrNull(t.OrderID), s.lockToken, t.CreatedAt)
			if t.Status == Declined {
				continue
			}
			changes.of(t.FromID).Balance -= t.Amount
			changes.of(t.ToID).Balance += t.Amount
			changes.of(t.ToID).CreatedAt = t.CreatedAt // stored only if this opens the account
			if t.Amount > 0 {
				entries.Add(t.FromID, t.ID, -t.Amount)
				entries.Add(t.ToID, t.ID, t.Amount)
			}
		}
	}
	tx.Accumulate(changes.rows(), "balance, version")
	tx.Insert(transfers, entries)
}

// balanceChanges holds, by id, what to add to each account.
type balanceChanges map[string]*Account

func (c balanceChanges) of(id string) *Account {
	if c[id] == nil {
		c[id] = &Account{}
	}
	return c[id]
}

// rows are in the order of their ids, which is the order in which they are locked when the fence is off.
func (c balanceChanges) rows() *database.Rows {
	rows := &database.Rows{Table: "accounts", Columns: "id, balance, version, created_at"}
	for _, id := range slices.Sorted(maps.Keys(c)) {
		rows.Add(id, c[id].Balance, c[id].Version, c[id].CreatedAt.UnixMicro())
	}
	return rows
}
