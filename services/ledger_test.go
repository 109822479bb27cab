package services_test

import (
	"fmt"
	"testing"

	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

func TestLedger(t *testing.T) {
	t.Parallel()
	s := open(t, setup{orders: 1, payments: 2, flags: []string{unlimited}})
	s.run("a statement shows both sides", aStatementShowsBothSides)
	s.run("opposite transfers do not deadlock", oppositeTransfersDoNotDeadlock)
	s.run("an account cannot be overdrawn", anAccountCannotBeOverdrawn)
	s.run("a key moves money once", aKeyMovesMoneyOnce)
	s.run("a buyer cannot take a charge's key", aBuyerCannotTakeAChargesKey)
	s.run("the ledger cannot overflow", theLedgerCannotOverflow) // last, as it fills the ledger
}

func aStatementShowsBothSides(s shop) {
	ann, bob := s.buyer(100), s.buyer(0)
	s.deposit(ann, 20, newKey()).is("201")
	s.transfer(ann, bob, 30, newKey()).is("201")
	s.transfer(ann, bob, 91, newKey()).is("insufficient_funds")
	s.transfer(ann, "missing", 1, newKey()).is("not_found")
	s.transfer("missing", ann, 1, newKey()).is("not_found")

	type entry struct {
		Kind         string
		Amount       int
		Counterparty string
	}
	for account, want := range map[string][]entry{
		ann: {{"opening", 100, "shop/funding"}, {"deposit", 20, "shop/funding"}, {"transfer", -30, bob}},
		bob: {{"transfer", 30, ann}},
	} {
		equal(s, "the statement", fmt.Sprint(list[entry](s, "/v1/accounts/"+account+"/entries")), fmt.Sprint(want))
	}
	equal(s, "the balances", [3]int{s.balance(ann), s.balance(bob), s.balance("shop/funding")}, [3]int{90, 30, -120})
}

func oppositeTransfersDoNotDeadlock(s shop) {
	accounts := []string{s.buyer(1000), s.buyer(1000)}
	s.expect(crowd(400, func(i int) reply { return s.transfer(accounts[i%2], accounts[1-i%2], 1+i%2, newKey()) }), outcomes{"201": 400})
	equal(s, "the balances", [2]int{s.balance(accounts[0]), s.balance(accounts[1])}, [2]int{1200, 800})
}

func anAccountCannotBeOverdrawn(s shop) {
	payer, payee := s.buyer(100), s.buyer(0)
	s.expect(crowd(100, func(int) reply { return s.transfer(payer, payee, 3, newKey()) }), outcomes{"201": 33, "insufficient_funds": 67})
	equal(s, "the balances", [2]int{s.balance(payer), s.balance(payee)}, [2]int{1, 99})
}

func aKeyMovesMoneyOnce(s shop) {
	payer, payee := s.name("buyer"), s.buyer(0)
	opening := crowd(20, func(int) reply { return s.send(admin, "POST /v1/accounts", object{"id": payer, "balance": 10}) })
	s.expect(opening, outcomes{"201": 1, "already_exists": 19})
	s.transfer(payer, payee, 50, key("rent")).is("insufficient_funds")
	s.once(crowd(20, func(int) reply { return s.deposit(payer, 40, key("wages")) }), "201")
	s.once(crowd(20, func(int) reply { return s.transfer(payer, payee, 50, key("rent")) }), "201")
	s.transfer(payer, payee, 49, key("rent")).is("idempotency_mismatch")
	s.deposit(payee, 40, key("wages")).is("idempotency_mismatch")
	equal(s, "the balances", [2]int{s.balance(payer), s.balance(payee)}, [2]int{0, 50})
}

func aBuyerCannotTakeAChargesKey(s shop) {
	p := s.purchase(101, nil)
	s.transfer(p.BuyerID, s.buyer(0), 1, key("charge/"+p.ID+"/1")).is("201")
	s.act(p.BuyerID, "pay", p.reply).is("200")
	equal(s, "after paying", s.standing(p), standing{"paid", 0, 0})
}

func theLedgerCannotOverflow(s shop) {
	// Thousands of the largest deposits would get here too, only slower.
	const room = 1000
	rich := s.buyer(0)
	fortune := int64(1<<63-1) + int64(s.balance("shop/funding")) - room
	planted := s.deposit(rich, 1, newKey()).is("201")
	for statement, values := range map[string][]any{
		"UPDATE transfers SET amount = ? WHERE id = ?":                 {fortune, planted.ID},
		"UPDATE entries SET amount = amount * ? WHERE transfer_id = ?": {fortune, planted.ID},
		"UPDATE accounts SET balance = ? WHERE id = ?":                 {fortune, rich},
		"UPDATE accounts SET balance = ? WHERE id = 'shop/funding'":    {int64(room - (1<<63 - 1))},
	} {
		_, err := s.db.ExecContext(s.Context(), statement, values...)
		s.check(err)
	}
	s.expect(crowd(10, func(int) reply { return s.deposit(rich, room/2, newKey()) }), outcomes{"201": 2, "invalid_request": 8})
	equal(s, "the balance", int64(s.balance(rich)), fortune+room)
}

func TestTheLedgerIsOnlyAppendedTo(t *testing.T) {
	t.Parallel()
	s := open(t, setup{orders: 1, database: sandboxtest.SQLite(t)})
	for _, table := range []string{"transfers", "entries"} {
		for _, change := range []string{"UPDATE", "DELETE"} {
			must(s.db.ExecContext(t.Context(),
				fmt.Sprintf("CREATE TRIGGER no_%[1]s_%[2]s BEFORE %[1]s ON %[2]s BEGIN SELECT RAISE(ABORT, 'rewritten'); END", change, table)))
		}
	}
	p := s.purchase(99, nil)
	s.act(p.BuyerID, "pay", p.reply).is("insufficient_funds")
	s.deposit(p.BuyerID, 1, newKey()).is("201")
	s.act(p.BuyerID, "pay", p.reply).is("200")
	s.act(admin, "refund", p.reply).is("200")
	s.transfer(p.BuyerID, s.buyer(0), 100, newKey()).is("201")

	_, err := s.db.ExecContext(t.Context(), "DELETE FROM entries")
	equal(s, "the triggers stop a change", err != nil, true)
}
