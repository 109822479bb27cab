// Package refusal names the ways in which the shop says no.
package refusal

import (
	"errors"
	"fmt"
)

// Code is the stable name of a kind of refusal, which clients switch on.
type Code string

// The codes. Each but OutcomeUnknown promises that the request was not carried out.
const (
	InvalidRequest      Code = "invalid_request"
	IdempotencyMismatch Code = "idempotency_mismatch"
	Unauthorized        Code = "unauthorized"
	Forbidden           Code = "forbidden"
	NotFound            Code = "not_found"
	AlreadyExists       Code = "already_exists"
	AlreadyOrdered      Code = "already_ordered"
	SaleNotOpen         Code = "sale_not_open"
	SaleEnded           Code = "sale_ended"
	LimitReached        Code = "limit_reached"
	SoldOut             Code = "sold_out"
	OrderClosed         Code = "order_closed"
	PaymentInProgress   Code = "payment_in_progress"
	InsufficientFunds   Code = "insufficient_funds"
	RateLimited         Code = "rate_limited"
	Busy                Code = "busy"
	OutcomeUnknown      Code = "outcome_unknown"
)

// Error is a refusal, in words that are safe to show to the caller.
type Error struct {
	Code    Code
	Detail  string
	OrderID string // with AlreadyOrdered, the order that the buyer has
	Cause   error  // for the log, never for the caller
}

func (e *Error) Error() string { return e.Detail }

// Unwrap returns the cause, if there is one.
func (e *Error) Unwrap() error { return e.Cause }

// New returns a refusal with a formatted detail.
func New(code Code, format string, args ...any) error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Because returns a refusal that remembers the failure behind it.
func Because(cause error, code Code, detail string) error {
	return &Error{Code: code, Detail: detail, Cause: cause}
}

// ErrNoRoom refuses a request that a queue cannot take. It is made once, since it is needed in floods.
var ErrNoRoom = New(Busy, "too many requests are waiting; nothing was done")

// KeyReused refuses a request whose idempotency key has already made something else.
func KeyReused() error {
	return New(IdempotencyMismatch, "this Idempotency-Key was already used for a different request")
}

// CodeOf returns the code of a refusal, and "" for nil or any other error.
func CodeOf(err error) Code {
	if refused, ok := errors.AsType[*Error](err); ok {
		return refused.Code
	}
	return ""
}
