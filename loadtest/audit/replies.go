package audit

import (
	"slices"
	"sort"
	"time"

	"github.com/seckill/seckill/loadtest/traffic"
)

// Replies checks what the clients were told against what was stored. It needs a
// shop at rest, and uses the clients' clock alone.
func Replies(calls []*traffic.Call, stored Outcome) []Violation {
	h := newHistory(calls, stored)
	return slices.Concat(h.acknowledged(), h.unacknowledged(), h.turnedAway(), h.leftUnsold())
}

// Totals checks the stock and limit rules for one outcome, where its tables are out of reach.
func Totals(stored Outcome, buyerLimit int64) []Violation {
	stock, limit := findings{rule: RuleStock}, findings{rule: RuleLimit}
	if supplied, sold := stored.Initial+stored.Restocked, stored.Sold(); stored.Left < 0 || supplied != sold+stored.Left {
		stock.add("%d were supplied, but %d were taken and %d are left", supplied, sold, stored.Left)
	}
	held := map[string]int64{}
	for _, r := range stored.Records {
		if r.Live() {
			if held[r.Owner] += r.Quantity; buyerLimit > 0 && held[r.Owner] > buyerLimit {
				limit.add("buyer %q holds %d units, and the limit is %d", r.Owner, held[r.Owner], buyerLimit)
			}
		}
	}
	return slices.Concat(stock.list(), limit.list())
}

// Expired checks that no order is pending, in a sale whose holds have all run out.
func Expired(stored Outcome) []Violation {
	found := findings{rule: RuleSettled}
	for _, r := range stored.Records {
		if r.Status == "pending" {
			found.add("order %s was never paid, and has not expired", r.ID)
		}
	}
	return found.list()
}

type history struct {
	calls   []*traffic.Call
	stored  Outcome
	records map[string]Record
	// winners maps a record to the earliest call that was told it had made it.
	winners map[string]*traffic.Call
	// onlyFalls is true if nothing was ever added or given back.
	onlyFalls bool
}

func newHistory(calls []*traffic.Call, stored Outcome) history {
	h := history{calls, stored, map[string]Record{}, map[string]*traffic.Call{}, stored.Restocked == 0}
	for _, r := range stored.Records {
		h.records[r.ID] = r
		h.onlyFalls = h.onlyFalls && r.Live()
	}
	for _, c := range calls {
		if first := h.winners[c.ID]; c.Won() && (first == nil || c.Sent.Before(first.Sent)) {
			h.winners[c.ID] = c
		}
	}
	return h
}

// acknowledged checks that every success is stored as it was reported.
func (h history) acknowledged() []Violation {
	lost, keys := findings{rule: RuleReply}, findings{rule: RuleKey}
	type key struct{ caller, key string }
	made := map[key]string{}
	var restocked int64
	for _, c := range h.calls {
		if !c.Succeeded() || c.Kind == traffic.OpenAccount {
			continue
		}
		record, exists := h.records[c.ID]
		switch {
		case c.Kind == traffic.Restock:
			restocked += c.Quantity
		case !exists:
			lost.add("%s %s was acknowledged to %q, and is not stored", c.Kind, c.ID, c.Caller)
		case c.Kind == traffic.Pay && record.Status != "paid", c.Kind == traffic.Cancel && record.Live():
			lost.add("order %s is %s, although its %s was acknowledged", c.ID, record.Status, c.Kind)
		case c.Won() && (record.Owner != c.Caller || record.Quantity != c.Quantity):
			lost.add("%s %s was acknowledged to %q for %d, and is stored for %q with %d", c.Kind, c.ID, c.Caller, c.Quantity, record.Owner, record.Quantity)
		case c.Won():
			if other, seen := made[key{c.Caller, c.Key}]; seen && other != c.ID {
				keys.add("key %q of %q made both %s and %s", c.Key, c.Caller, other, c.ID)
			}
			made[key{c.Caller, c.Key}] = c.ID
			if first := h.winners[c.ID]; first.Key != c.Key {
				lost.add("%s %s was acknowledged for two requests, with keys %q and %q", c.Kind, c.ID, first.Key, c.Key)
			}
		}
	}
	if restocked > h.stored.Restocked {
		lost.add("restocks of %d units were acknowledged, and %d are stored", restocked, h.stored.Restocked)
	}
	return slices.Concat(lost.list(), keys.list())
}

// mayHaveWon reports whether a call that was never told of a success may still have had one.
func (h history) mayHaveWon(c *traffic.Call) bool {
	if !c.Takes() || c.Won() || !c.InDoubt {
		return false
	}
	// An attempt in doubt could commit after a later one was refused, but only if stock came back.
	return !h.onlyFalls || !c.TurnedAway()
}

// unacknowledged checks that each record nobody was told of has a call in doubt to explain it.
func (h history) unacknowledged() []Violation {
	found := findings{rule: RuleReply}
	doubts := map[string]int{}
	for _, c := range h.calls {
		if h.mayHaveWon(c) {
			doubts[c.Caller]++
		}
		if c.Kind == traffic.Pay && !c.Succeeded() && !c.InDoubt && h.records[c.ID].Status == "paid" {
			found.add("order %s is paid, although its payment was refused (%s)", c.ID, c.Code)
		}
	}
	for _, r := range h.stored.Records {
		if h.winners[r.ID] == nil {
			if doubts[r.Owner]--; doubts[r.Owner] < 0 {
				found.add("%s is stored for %q, who was refused or never asked", r.ID, r.Owner)
			}
		}
	}
	return found.list()
}

// turnedAway checks each "sold out" against the least that there can have been during
// that attempt: all that was surely added before it, less all that may have been taken by its end.
func (h history) turnedAway() []Violation {
	var added, taken timeline
	firstAsked := map[string]time.Time{}
	for _, c := range h.calls {
		switch {
		case c.Succeeded() && c.Kind == traffic.Restock, c.Succeeded() && c.Kind == traffic.Cancel:
			added = append(added, change{c.Received, c.Quantity})
		case c.Takes():
			if at, seen := firstAsked[c.Caller]; !seen || c.Sent.Before(at) {
				firstAsked[c.Caller] = c.Sent
			}
		}
	}
	for _, r := range h.stored.Records {
		at := firstAsked[r.Owner]
		if winner := h.winners[r.ID]; winner != nil {
			at = winner.Sent
		}
		taken = append(taken, change{at, r.Quantity})
	}
	added.accumulate()
	taken.accumulate()

	found := findings{rule: RuleSoldOut}
	for _, c := range h.calls {
		if !c.TurnedAway() {
			continue
		}
		// Times that tie count against the accusation: some clocks tick coarsely.
		least := h.stored.Initial + added.until(c.LastSent.Add(-1)) - taken.until(c.Received)
		if c.Assured {
			least = max(least, c.Quantity) // the only evidence of what expiry gave back, which no client is told of
		}
		if least >= c.Quantity {
			found.add("%q asked for %d and was told %s, while there were at least %d", c.Caller, c.Quantity, c.Code, least)
		}
	}
	return found.list()
}

// leftUnsold checks that no failure kept a buyer from what is still there, and no order is stuck.
func (h history) leftUnsold() []Violation {
	found := findings{rule: RuleSettled}
	for _, c := range h.calls {
		if c.Takes() && c.Failed() && c.Quantity <= h.stored.Left {
			found.add("%d are left, and %q gave up after %d attempts: %s", h.stored.Left, c.Caller, c.Attempts, c.Code)
		}
	}
	for _, r := range h.stored.Records {
		if r.Status == "paying" || r.Status == "refunding" {
			found.add("order %s is still %s", r.ID, r.Status)
		}
	}
	return found.list()
}

type change struct {
	at    time.Time
	units int64
}

type timeline []change

// accumulate sorts the changes and turns them into running totals.
func (t timeline) accumulate() {
	slices.SortFunc(t, func(a, b change) int { return a.at.Compare(b.at) })
	for i := 1; i < len(t); i++ {
		t[i].units += t[i-1].units
	}
}

// until returns the total up to and including a moment.
func (t timeline) until(moment time.Time) int64 {
	n := sort.Search(len(t), func(i int) bool { return t[i].at.After(moment) })
	if n == 0 {
		return 0
	}
	return t[n-1].units
}
