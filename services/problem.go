package services

import (
	"errors"
	"net/http"
	"strconv"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/storeurl"
)

// problem is an error as RFC 9457 has it.
type problem struct {
	Type      string       `json:"type"`
	Title     string       `json:"title"`
	Status    int          `json:"status"`
	Code      refusal.Code `json:"code"`
	Detail    string       `json:"detail"`
	OrderID   string       `json:"order_id,omitzero"`
	RequestID string       `json:"request_id"`
}

// malformed is a request that is wrong as HTTP, before any of its values come into it.
type malformed struct {
	status int
	detail string
}

func (m malformed) Error() string { return m.detail }

// problemFor is the one place where errors become replies. The text of an unexpected one never gets out.
func problemFor(err error, requestID string) problem {
	p := problem{Type: "about:blank", RequestID: requestID}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		p.Status, p.Code, p.Detail, p.OrderID = statusOf(refused.Code), refused.Code, refused.Detail, refused.OrderID
	} else if bad, ok := errors.AsType[malformed](err); ok {
		p.Status, p.Code, p.Detail = bad.status, refusal.InvalidRequest, bad.detail
	} else if database.IsTransient(err) {
		p.Status, p.Code, p.Detail = http.StatusServiceUnavailable, refusal.Busy, "the database is unavailable; nothing was done"
	} else {
		p.Status, p.Code, p.Detail = http.StatusInternalServerError, "internal", "the log has more under this request_id"
	}
	p.Title = http.StatusText(p.Status)
	return p
}

func statusOf(code refusal.Code) int {
	switch code {
	case refusal.InvalidRequest, refusal.IdempotencyMismatch:
		return http.StatusUnprocessableEntity
	case refusal.Unauthorized:
		return http.StatusUnauthorized
	case refusal.Forbidden:
		return http.StatusForbidden
	case refusal.NotFound:
		return http.StatusNotFound
	case refusal.RateLimited:
		return http.StatusTooManyRequests
	case refusal.Busy, refusal.OutcomeUnknown:
		return http.StatusServiceUnavailable
	default:
		return http.StatusConflict // the request is fine, but the state of things rules it out
	}
}

// temporary says that the same request may succeed later.
func (p problem) temporary() bool {
	return p.Status == http.StatusTooManyRequests || p.Status == http.StatusServiceUnavailable
}

// advise adds the header that tells a client what to do next.
func (p problem) advise(header http.Header) {
	switch {
	case p.Status == http.StatusUnauthorized:
		header.Set("WWW-Authenticate", "Bearer")
	case p.temporary():
		header.Set("Retry-After", strconv.Itoa(int(retryAfter.Seconds())))
	}
}

// describe is an error for the log: with the cause that a refusal hides from its caller, and with no password.
func describe(err error) string {
	if refused, ok := errors.AsType[*refusal.Error](err); ok && refused.Cause != nil {
		return refused.Detail + ": " + describe(refused.Cause)
	}
	return storeurl.Redact(err.Error())
}
