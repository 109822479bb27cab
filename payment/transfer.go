package payment

import (
	"math"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
)

// sheet is what one group knows of a paying account and of those that it pays.
type sheet struct {
	payer     string
	accounts  map[string]Account // as they were read; those that do not exist are absent
	byKey     map[database.Pair]Transfer
	lockToken int64

	spent int64
	made  []Transfer
}

// Decide is the rule of a transfer. It checks the balance and then spends it,
// which is right only if nobody else is doing the same: hence the lock.
func (s *sheet) Decide(t Transfer) (Receipt, error) {
	if earlier, seen := s.byKey[t.key()]; seen {
		return replay(t, earlier)
	}
	switch err := s.check(t); {
	case err == nil:
		t.Status = Completed
		s.spent += t.Amount
	case t.Kind == KindCharge:
		// Remember the no. If it were forgotten, a late copy of this
		// request could succeed after its order had been told that it failed.
		t.Status = Declined
	default:
		return Receipt{}, err
	}
	s.byKey[t.key()] = t
	s.made = append(s.made, t)
	return Receipt{Transfer: t}, nil
}

func (s *sheet) check(t Transfer) error {
	payer, payerExists := s.accounts[t.FromID]
	_, payeeExists := s.accounts[t.ToID]
	balance := payer.Balance - s.spent
	switch {
	case !payerExists:
		return NoSuchAccount(t.FromID)
	case !payeeExists && t.Kind != KindOpening:
		return NoSuchAccount(t.ToID)
	case t.FromID == Funding && balance < t.Amount-math.MaxInt64:
		// The balances sum to zero and only this one is negative, so this bounds them all.
		return refusal.New(refusal.InvalidRequest, "an amount of %d would take the money in the ledger over %d", t.Amount, int64(math.MaxInt64))
	case t.FromID != Funding && balance < t.Amount:
		return refusal.New(refusal.InsufficientFunds, "the account %q holds %d, which is less than %d", t.FromID, balance, t.Amount)
	}
	return nil
}

func replay(t, earlier Transfer) (Receipt, error) {
	switch {
	case earlier.ID == t.ID: // this request's own, from an attempt whose commit was not confirmed
		return Receipt{Transfer: earlier}, nil
	case t.Kind == KindOpening:
		return Receipt{}, accountExists(t.ToID)
	case earlier.Kind != t.Kind || earlier.FromID != t.FromID || earlier.ToID != t.ToID || earlier.Amount != t.Amount:
		return Receipt{}, refusal.KeyReused()
	}
	return Receipt{Transfer: earlier, Replayed: true}, nil
}

func (s *sheet) Changed() bool { return len(s.made) > 0 }

func (s *sheet) ReadVersion() int64 { return s.accounts[s.payer].Version }

func (s *sheet) payerExists() bool {
	_, exists := s.accounts[s.payer]
	return exists
}
