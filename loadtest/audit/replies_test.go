package audit_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/traffic"
)

func between(from, to int, c traffic.Call) *traffic.Call {
	c.Sent, c.LastSent, c.Received, c.Attempts = time.Unix(int64(from), 0), time.Unix(int64(from), 0), time.Unix(int64(to), 0), 1
	return &c
}

func won(buyer, order string) traffic.Call {
	return traffic.Call{Kind: traffic.Order, Caller: buyer, Key: "k", Quantity: 1, ID: order, Status: http.StatusCreated}
}

func told(buyer string, status int, code string) traffic.Call {
	return traffic.Call{Kind: traffic.Order, Caller: buyer, Key: "k", Quantity: 1, Status: status, Code: code, InDoubt: code == "outcome_unknown"}
}

func record(order, buyer, status string) audit.Record {
	return audit.Record{ID: order, Owner: buyer, Quantity: 1, Status: status}
}

func TestRepliesAgainstRows(t *testing.T) {
	type (
		calls   = []*traffic.Call
		records = []audit.Record
	)
	ann, annsOrder := between(0, 1, won("ann", "o1")), record("o1", "ann", "pending")
	bobsOrder := record("o2", "bob", "pending")
	soldOut := told("bob", http.StatusConflict, "sold_out")
	soldOutAfterDoubt := soldOut
	soldOutAfterDoubt.InDoubt = true
	latecomer := soldOut
	latecomer.Assured = true
	expired := audit.Outcome{Initial: 1, Left: 1, Records: records{record("o1", "ann", "expired")}}
	otherKey := won("ann", "o1")
	otherKey.Key = "other"
	about := func(kind traffic.Kind, status int) *traffic.Call {
		return between(2, 3, traffic.Call{Kind: kind, Caller: "ann", ID: "o1", Quantity: 1, Status: status})
	}
	for _, c := range []struct {
		name   string
		calls  calls
		stored audit.Outcome
		rule   audit.Rule // empty if all is well
		words  string
	}{
		{"acknowledged and lost", calls{ann}, audit.Outcome{Initial: 1}, audit.RuleReply, "is not stored"},
		{"stored for another", calls{ann}, audit.Outcome{Initial: 1, Records: records{record("o1", "bob", "pending")}}, audit.RuleReply, `stored for "bob"`},
		{"refused and stored", calls{between(0, 1, told("bob", 409, "limit_reached"))}, audit.Outcome{Initial: 1, Records: records{bobsOrder}}, audit.RuleReply, "was refused"},
		{"busy and stored", calls{between(0, 1, told("bob", 503, "busy"))}, audit.Outcome{Initial: 1, Records: records{bobsOrder}}, audit.RuleReply, "was refused"},
		{"never asked", nil, audit.Outcome{Initial: 1, Records: records{bobsOrder}}, audit.RuleReply, "never asked"},
		{"unknown and stored", calls{between(0, 1, told("bob", 503, "outcome_unknown"))}, audit.Outcome{Initial: 1, Records: records{bobsOrder}}, "", ""},
		{"unknown and not stored", calls{ann, between(0, 1, told("bob", 503, "outcome_unknown"))}, audit.Outcome{Initial: 1, Records: records{annsOrder}}, "", ""},
		{"a retry does not find its order", calls{between(0, 1, soldOutAfterDoubt)}, audit.Outcome{Initial: 1, Records: records{bobsOrder}}, audit.RuleReply, "was refused"},
		{"one key, two orders", calls{ann, between(0, 1, won("ann", "o2"))}, audit.Outcome{Initial: 2, Records: records{annsOrder, record("o2", "ann", "pending")}}, audit.RuleKey, "made both"},
		{"two keys, one order", calls{ann, between(1, 2, otherKey)}, audit.Outcome{Initial: 1, Records: records{annsOrder}}, audit.RuleReply, "two requests"},
		{"payment lost", calls{ann, about(traffic.Pay, 200)}, audit.Outcome{Initial: 1, Records: records{annsOrder}}, audit.RuleReply, "payment was acknowledged"},
		{"payment refused and made", calls{ann, about(traffic.Pay, 409)}, audit.Outcome{Initial: 1, Records: records{record("o1", "ann", "paid")}}, audit.RuleReply, "payment was refused"},
		{"cancellation lost", calls{ann, about(traffic.Cancel, 200)}, audit.Outcome{Initial: 1, Records: records{annsOrder}}, audit.RuleReply, "cancellation was acknowledged"},
		{"restock lost", calls{about(traffic.Restock, 200)}, audit.Outcome{Initial: 1}, audit.RuleReply, "restocks"},
		{"sold out with stock left", calls{ann, between(2, 3, soldOut)}, audit.Outcome{Initial: 2, Left: 1, Records: records{annsOrder}}, audit.RuleSoldOut, "at least 1"},
		{"sold out before the winner came", calls{between(0, 1, soldOut), between(2, 3, won("ann", "o1"))}, audit.Outcome{Initial: 1, Records: records{annsOrder}}, audit.RuleSoldOut, "bob"},
		{"sold out while the winner waited", calls{between(0, 1, soldOut), between(1, 3, won("ann", "o1"))}, audit.Outcome{Initial: 1, Records: records{annsOrder}}, "", ""},
		{"sold out after a cancellation", calls{ann, about(traffic.Cancel, 200), between(4, 5, soldOut)}, audit.Outcome{Initial: 1, Left: 1, Records: records{record("o1", "ann", "cancelled")}}, audit.RuleSoldOut, "bob"},
		{"sold out after a restock", calls{about(traffic.Restock, 200), between(4, 5, soldOut)}, audit.Outcome{Restocked: 1, Left: 1}, audit.RuleSoldOut, "bob"},
		{"sold out during a restock", calls{about(traffic.Restock, 200), between(3, 5, soldOut)}, audit.Outcome{Restocked: 1, Left: 1}, "", ""},
		{"sold out, perhaps before an expiry", calls{ann, between(4, 5, soldOut)}, expired, "", ""},
		{"sold out after an expiry was listed", calls{ann, between(4, 5, latecomer)}, expired, audit.RuleSoldOut, "bob"},
		{"gave up with stock left", calls{between(0, 1, told("bob", 503, "busy"))}, audit.Outcome{Initial: 1, Left: 1}, audit.RuleSettled, "gave up"},
		{"stuck paying", calls{ann}, audit.Outcome{Initial: 1, Records: records{record("o1", "ann", "paying")}}, audit.RuleSettled, "still paying"},
	} {
		t.Run(c.name, func(t *testing.T) {
			violations := audit.Replies(c.calls, c.stored)
			if c.rule != "" {
				expect(t, violations, c.rule, c.words)
			} else if len(violations) > 0 {
				t.Errorf("false alarm: %q", violations)
			}
		})
	}
}

func TestTotalsAndExpiry(t *testing.T) {
	twice := []audit.Record{record("o1", "ann", "paid"), record("o2", "ann", "pending"), record("o3", "ann", "expired")}
	expect(t, audit.Totals(audit.Outcome{Initial: 1, Records: twice}, 2), audit.RuleStock, "2 were taken")
	expect(t, audit.Totals(audit.Outcome{Initial: 1, Left: -1, Records: twice}, 0), audit.RuleStock, "-1 are left")
	expect(t, audit.Totals(audit.Outcome{Initial: 1, Restocked: 1, Records: twice}, 1), audit.RuleLimit, "holds 2")
	expect(t, audit.Expired(audit.Outcome{Records: twice}), audit.RuleSettled, "o2")
}

// A right shop decides each request at one instant between its sending and its reply.
func TestRightShopIsNeverAccused(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		stored := audit.Outcome{Initial: rapid.Int64Range(0, 10).Draw(t, "stock")}
		stored.Left = stored.Initial
		var calls []*traffic.Call
		for instant := range rapid.IntRange(1, 40).Draw(t, "requests") {
			buyer, order := fmt.Sprint("buyer", instant), fmt.Sprint("order", instant)
			call, quantity := told(buyer, http.StatusConflict, "sold_out"), rapid.Int64Range(1, 3).Draw(t, "quantity")
			switch action, n := rapid.IntRange(0, 5).Draw(t, "action"), len(stored.Records); {
			case action == 0:
				call = traffic.Call{Kind: traffic.Restock, Status: http.StatusOK}
				stored.Restocked, stored.Left = stored.Restocked+quantity, stored.Left+quantity
			case action == 1 && n > 0 && stored.Records[n-1].Live():
				last := &stored.Records[n-1]
				call, quantity = traffic.Call{Kind: traffic.Cancel, ID: last.ID, Status: http.StatusOK}, last.Quantity
				last.Status, stored.Left = "cancelled", stored.Left+quantity
			case quantity <= stored.Left:
				call, stored.Left = won(buyer, order), stored.Left-quantity
				stored.Records = append(stored.Records, audit.Record{ID: order, Owner: buyer, Quantity: quantity, Status: "pending"})
				if action == 2 {
					call = told(buyer, http.StatusServiceUnavailable, "outcome_unknown")
				}
			}
			call.Quantity = quantity
			slack := rapid.IntRange(0, 5)
			calls = append(calls, between(instant-slack.Draw(t, "early"), instant+slack.Draw(t, "late"), call))
		}
		for _, v := range append(audit.Replies(calls, stored), audit.Totals(stored, 3)...) {
			if v.Rule != audit.RuleSettled { // a buyer who gave up is no wrong answer
				t.Error(v)
			}
		}
	})
}
