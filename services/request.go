package services

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/token"
	"github.com/seckill/seckill/internal/valid"
)

const (
	requestIDHeader = "X-Request-Id"
	keyHeader       = "Idempotency-Key"
	defaultPageSize = 100
)

// request reads a request's path, query, headers and body. A handler takes the
// values that it wants and then calls check, which reports the first that was
// wrong and whatever was sent but not taken.
type request struct {
	gin     *gin.Context
	queries *queryLimit
	id      string
	caller  token.Identity
	routine bool // not worth a log line, even from an admin

	query url.Values
	body  body
	err   error
}

func newRequest(c *gin.Context, queries *queryLimit) *request {
	r := &request{gin: c, queries: queries, id: c.GetHeader(requestIDHeader)}
	if r.id == "" || len(r.id) > 64 || strings.ContainsFunc(r.id, func(c rune) bool { return c <= ' ' || c > '~' }) {
		r.id = strconv.FormatUint(rand.Uint64(), 36)
	}
	if raw := c.Request.URL.RawQuery; raw != "" {
		var err error
		if r.query, err = url.ParseQuery(raw); err != nil {
			r.fail(malformed{http.StatusBadRequest, "the query string is unreadable: " + err.Error()})
		}
	}
	return r
}

func (r *request) ctx() context.Context { return r.gin.Request.Context() }

func (r *request) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

// check names an unknown field first, since it usually explains why another is missing.
func (r *request) check() error {
	if err := r.body.load(r.gin); err != nil {
		return err
	}
	if len(r.body.fields) > 0 {
		return refusal.New(refusal.InvalidRequest, "unknown field %q; this request takes %s",
			slices.Min(slices.Collect(maps.Keys(r.body.fields))), r.body.describeTaken())
	}
	if len(r.query) > 0 {
		return refusal.New(refusal.InvalidRequest, "unknown parameter %q", slices.Min(slices.Collect(maps.Keys(r.query))))
	}
	return r.err
}

// pathID returns the id in the path. The router matched the escaped form, which net/url has already checked.
func (r *request) pathID() string {
	id, _ := url.PathUnescape(r.gin.Param("id"))
	return id
}

// optionalKey returns the idempotency key, which may be bare or, as the IETF's draft has it, quoted.
func (r *request) optionalKey() string {
	sent := r.gin.Request.Header[keyHeader]
	if len(sent) == 0 {
		return ""
	}
	if len(slices.Compact(sent)) > 1 {
		r.fail(refusal.New(refusal.InvalidRequest, "%s was sent more than once", keyHeader))
	}
	key := sent[0]
	if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
		key = strings.ReplaceAll(strings.ReplaceAll(key[1:len(key)-1], `\"`, `"`), `\\`, `\`)
	}
	r.fail(valid.Key(key))
	return key
}

func (r *request) requiredKey() string {
	key := r.optionalKey()
	if key == "" {
		r.fail(refusal.New(refusal.InvalidRequest, "this needs an %s header, so that sending it twice cannot do it twice", keyHeader))
	}
	return key
}

// parameters returns the values of a query parameter that may be repeated.
func (r *request) parameters(name string) []string {
	values := r.query[name]
	delete(r.query, name)
	return values
}

// parameter returns a query parameter. An empty one counts as absent, as forms send them.
func (r *request) parameter(name string) string {
	values := slices.Compact(r.parameters(name))
	if len(values) > 1 {
		r.fail(refusal.New(refusal.InvalidRequest, "the parameter %s was given more than once", name))
	}
	if len(values) == 0 {
		return ""
	}
	return values[0]
}

func (r *request) timeParameter(name string) time.Time {
	text := strings.TrimSpace(r.parameter(name))
	if text == "" {
		return time.Time{}
	}
	if clock, offset, ok := strings.CutLast(text, " "); ok && len(clock) > len(time.DateOnly) {
		text = clock + "+" + offset // a "+" that was not escaped arrives as a space
	}
	t, err := parseTime(name, text)
	r.fail(err)
	return t.Time
}

func (r *request) paging() database.Paging {
	paging := database.Paging{Limit: defaultPageSize, Cursor: r.parameter("cursor")}
	if text := r.parameter("limit"); text != "" {
		var err error
		if paging.Limit, err = strconv.ParseInt(text, 10, 64); err != nil && !errors.Is(err, strconv.ErrRange) {
			r.fail(refusal.New(refusal.InvalidRequest, "limit must be a whole number"))
		}
	}
	return paging
}
