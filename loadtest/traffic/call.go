package traffic

import (
	"net/http"
	"time"
)

// Kind is what a call asks for.
type Kind string

// The kinds of call.
const (
	Order       Kind = "order"
	Transfer    Kind = "transfer"
	Pay         Kind = "payment"
	Cancel      Kind = "cancellation"
	Restock     Kind = "restock"
	OpenAccount Kind = "account"
)

// A Call is one request as its sender sees it, over all its attempts.
type Call struct {
	Kind        Kind
	Caller, Key string
	// Quantity is the units or the money that it moves.
	Quantity int64
	// ID is the order or transfer that it made or is about.
	ID string
	// Assured is true if the shop had just listed enough stock for everyone who was then buying.
	Assured bool

	// Sent is the start of the first attempt; LastSent and Received bound the last.
	Sent, LastSent, Received time.Time
	Attempts                 int
	// Status is that of the last reply, or 0 if none came. Code is its problem code, or the network's error.
	Status int
	Code   string
	// Replayed is true if the last reply repeated that of an earlier request with this key.
	Replayed bool
	// InDoubt is true if any attempt ended without saying whether it took effect.
	InDoubt bool
}

// Takes reports whether the call competes for the stock or the balance.
func (c *Call) Takes() bool { return c.Kind == Order || c.Kind == Transfer }

// Succeeded reports a 2xx, which promises that the work is committed.
func (c *Call) Succeeded() bool { return c.Status/100 == 2 }

// Won reports a success in the competition.
func (c *Call) Won() bool { return c.Takes() && c.Succeeded() }

// Echoes reports a success that another call, with the same key, had earned.
func (c *Call) Echoes() bool { return c.Replayed && c.Attempts == 1 }

// Refused reports a considered "no" from the shop.
func (c *Call) Refused() bool { return c.Status == http.StatusConflict }

// TurnedAway reports a refusal on the ground that there was not enough.
func (c *Call) TurnedAway() bool {
	return c.Takes() && (c.Code == "sold_out" || c.Code == "insufficient_funds")
}

// Failed reports that the call got no decision.
func (c *Call) Failed() bool { return !c.Succeeded() && !c.Refused() }

// Latency is what the sender waited, retries included.
func (c *Call) Latency() time.Duration { return c.Received.Sub(c.Sent) }

// doubtful reports whether the last attempt may have taken effect without saying so.
func (c *Call) doubtful() bool {
	return c.Status == 0 || c.Status >= http.StatusInternalServerError && c.Code != "busy"
}

func (c *Call) worthRetrying() bool {
	return c.Status == 0 || c.Status >= http.StatusInternalServerError ||
		c.Status == http.StatusTooManyRequests || c.Code == "payment_in_progress"
}
