package payment

import (
	"cmp"
	"context"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
)

const (
	// LockPrefix and an account's id name the lock that every debit of the account takes.
	LockPrefix = "account/"
	// Patience is how long a request may wait for that lock.
	Patience = 15 * time.Second
)

// Service is everything that can be done to accounts.
type Service struct {
	db        *database.DB
	accounts  *groupcommit.Finder[Account]
	transfers *groupcommit.Finder[Transfer]
	engine    *groupcommit.Engine[Transfer, Receipt, *sheet]
}

// New returns a Service, which must be closed.
func New(config groupcommit.Config) *Service {
	return &Service{
		db:        config.DB,
		accounts:  groupcommit.NewFinder(config, "accounts", func(a Account) string { return a.ID }, NoSuchAccount),
		transfers: groupcommit.NewFinder(config, "transfers", func(t Transfer) string { return t.ID }, noSuchCharge),
		engine:    groupcommit.New(config, store{config.DB}, LockPrefix, Patience),
	}
}

// Close waits for the transfers under way.
func (s *Service) Close() {
	s.engine.Close()
	s.accounts.Close()
	s.transfers.Close()
}

// Key identifies a request, so that repeating it does nothing more.
type Key struct{ Caller, Value string }

// Open makes an account. Its opening transfer is keyed by its id, so there can be only one.
func (s *Service) Open(ctx context.Context, id string, balance int64) (Account, error) {
	if err := cmp.Or(valid.ID("id", id), valid.Range("balance", balance, 0, valid.MaxMoney)); err != nil {
		return Account{}, err
	}
	receipt, err := s.move(ctx, Key{Caller: Funding, Value: id}, Transfer{Kind: KindOpening, FromID: Funding, ToID: id, Amount: balance})
	return Account{ID: id, Balance: balance, CreatedAt: receipt.Transfer.CreatedAt}, err
}

// Deposit brings money from outside the ledger into an account.
func (s *Service) Deposit(ctx context.Context, key Key, to string, amount int64) (Receipt, error) {
	if err := cmp.Or(valid.ID("the account's id", to), checkAmount(amount)); err != nil {
		return Receipt{}, err
	}
	return s.move(ctx, key, Transfer{Kind: KindDeposit, FromID: Funding, ToID: to, Amount: amount})
}

// Transfer moves money between two customers' accounts.
func (s *Service) Transfer(ctx context.Context, key Key, from, to string, amount int64) (Receipt, error) {
	if err := cmp.Or(valid.ID("from", from), valid.ID("to", to), checkAmount(amount)); err != nil {
		return Receipt{}, err
	}
	if from == to {
		return Receipt{}, refusal.New(refusal.InvalidRequest, "to must be a different account than from")
	}
	return s.move(ctx, key, Transfer{Kind: KindTransfer, FromID: from, ToID: to, Amount: amount})
}

func checkAmount(amount int64) error { return valid.Range("amount", amount, 1, valid.MaxMoney) }

func (s *Service) move(ctx context.Context, key Key, t Transfer) (Receipt, error) {
	if err := valid.Key(key.Value); err != nil {
		return Receipt{}, err
	}
	t.Caller, t.IdempotencyKey = key.Caller, key.Value
	t.ID, t.CreatedAt = database.NewID()
	return s.engine.Do(ctx, t.FromID, t)
}

// Account returns an account.
func (s *Service) Account(ctx context.Context, id string) (Account, error) {
	return s.accounts.Find(ctx, id)
}

// Entries returns a page of an account's statement, oldest first.
func (s *Service) Entries(ctx context.Context, id string, paging database.Paging) (database.Page[Entry], error) {
	if _, err := s.Account(ctx, id); err != nil {
		return database.Page[Entry]{}, err
	}
	query := s.db.Gorm.WithContext(ctx).Table("entries").Select("transfers.*, entries.amount AS `change`").
		Joins("JOIN transfers ON transfers.id = entries.transfer_id").Where("entries.account_id = ?", id)
	return database.PageByID(query, paging, "entries.transfer_id", func(e Entry) string { return e.ID })
}
