package main

import (
	"time"

	"github.com/gin-gonic/gin"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/token"
)

type transfer struct {
	ID        string    `json:"id"`
	Kind      string    `json:"kind"`
	Status    string    `json:"status"`
	From      string    `json:"from"`
	To        string    `json:"to"`
	Amount    int64     `json:"amount"`
	CreatedAt time.Time `json:"created_at"`
}

// transfer appends to the ledger first, so that it holds the two rows for only three statements.
func (r rival) transfer(c *gin.Context, caller token.Identity) (t transfer, err error) {
	if err := c.ShouldBindJSON(&t); err != nil || !caller.ActsFor(t.From) {
		return t, errRefused
	}
	id, now := database.NewID()
	t.ID, t.Kind, t.Status, t.CreatedAt = id, "transfer", "completed", now.Time

	tx, err := r.db.SQL.Begin()
	if err != nil {
		return t, err
	}
	defer tx.Rollback() //nolint:errcheck // it fails only after the commit
	_, err = tx.Exec("INSERT INTO transfers (id, kind, status, caller, idempotency_key, from_id, to_id, amount, lock_token, created_at) "+
		"VALUES (?,?,?,?,?,?,?,?,0,?); INSERT INTO entries VALUES (?,?,?), (?,?,?)",
		id, t.Kind, t.Status, caller.Subject, c.GetHeader("Idempotency-Key"), t.From, t.To, t.Amount, now,
		t.From, id, -t.Amount, t.To, id, t.Amount)
	if err != nil {
		return t, err
	}
	var accounts, balance int64
	err = tx.QueryRow("SELECT COUNT(*), SUM(IF(id = ?, balance, 0)) FROM accounts WHERE id IN (?, ?) FOR UPDATE",
		t.From, t.From, t.To).Scan(&accounts, &balance)
	if err != nil {
		return t, err
	}
	if accounts != 2 || balance < t.Amount {
		return t, errRefused
	}
	_, err = tx.Exec("UPDATE accounts SET balance = balance + IF(id = ?, ?, ?) WHERE id IN (?, ?)", t.From, -t.Amount, t.Amount, t.From, t.To)
	if err != nil {
		return t, err
	}
	return t, tx.Commit()
}
