// Package valid holds the rules for ids, text and numbers that every service applies.
// Each check returns a refusal that names the field, so cmp.Or picks the first that fails.
package valid

import (
	"cmp"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/seckill/seckill/internal/refusal"
)

// Limits that hold everywhere. The numbers are exact in a JavaScript client.
const (
	MaxIDBytes  = 128
	MaxKeyBytes = 255
	MaxMoney    = 1_000_000_000_000_000
	MaxUnits    = 1_000_000_000_000
)

// Text checks that value is one line of UTF-8, of at most maxBytes and not blank.
func Text(field, value string, maxBytes int) error {
	switch {
	case strings.TrimSpace(value) == "":
		return refusal.New(refusal.InvalidRequest, "%s must not be empty", field)
	case len(value) > maxBytes:
		return refusal.New(refusal.InvalidRequest, "%s has %d bytes; the most is %d", field, len(value), maxBytes)
	case !utf8.ValidString(value):
		return refusal.New(refusal.InvalidRequest, "%s must be UTF-8", field)
	case strings.ContainsFunc(value, unicode.IsControl):
		return refusal.New(refusal.InvalidRequest, "%s must not contain control characters", field)
	}
	return nil
}

// ID checks the id of a product, a buyer or an account. An id is one segment
// of a URL path, which is why slashes and the two dot segments are out.
func ID(field, value string) error {
	switch {
	case strings.Contains(value, "/"):
		return refusal.New(refusal.InvalidRequest, "%s must not contain a slash", field)
	case value == "." || value == "..":
		return refusal.New(refusal.InvalidRequest, "%s must not be %q, which URLs cannot carry", field, value)
	case value != strings.TrimSpace(value):
		return refusal.New(refusal.InvalidRequest, "%s must not begin or end with a space", field)
	}
	return Text(field, value, MaxIDBytes)
}

// Key checks an idempotency key.
func Key(value string) error {
	return Text("Idempotency-Key", value, MaxKeyBytes)
}

// Range checks that least <= value <= most.
func Range[T cmp.Ordered](field string, value, least, most T) error {
	if value >= least && value <= most { // which NaN is not
		return nil
	}
	return refusal.New(refusal.InvalidRequest, "%s must be between %s and %s, not %s", field, plain(least), plain(most), plain(value))
}

// plain keeps a large float out of exponent notation.
func plain[T cmp.Ordered](value T) string {
	if f, ok := any(value).(float64); ok && f == float64(int64(f)) {
		return fmt.Sprint(int64(f))
	}
	return fmt.Sprint(value)
}
