package services

import (
	"bytes"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
)

const maxBodyBytes = 64 << 10

// body is the fields of a JSON object that have not been taken yet. The content
// type is ignored: JSON is all there is, and "curl -d" calls it a form.
type body struct {
	loaded bool
	err    error
	fields map[string]jsontext.Value // nil if there was no body
	taken  []string
}

func (b *body) load(c *gin.Context) error {
	if !b.loaded && c.Request.ContentLength != 0 {
		b.fields, b.err = readObject(http.MaxBytesReader(c.Writer, c.Request.Body, maxBodyBytes))
	}
	b.loaded = true
	return b.err
}

func (b *body) describeTaken() string {
	if len(b.taken) == 0 {
		return "no fields"
	}
	return strings.Join(b.taken, ", ")
}

func readObject(source io.Reader) (fields map[string]jsontext.Value, err error) {
	text, err := io.ReadAll(source)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return nil, malformed{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d bytes", maxBodyBytes)}
	} else if err != nil {
		return nil, malformed{http.StatusBadRequest, "the body did not arrive whole"}
	}
	text = bytes.TrimPrefix(text, []byte("\uFEFF")) // Windows editors begin a file with it
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, nil //nolint:nilnil // a nil map is how no body reads
	}
	err = json.Unmarshal(text, &fields)
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, malformed{http.StatusBadRequest, "the body is not valid JSON in UTF-8: " + strings.TrimPrefix(syntax.Error(), "jsontext: ")}
	} else if err != nil {
		return nil, malformed{http.StatusBadRequest, "the body must be a JSON object"}
	}
	return fields, nil
}

// parser turns the JSON of a named field into a value, or says what it should have been.
type parser[T any] func(name string, raw jsontext.Value) (T, error)

// field is a member of the body. In a merge patch, being null differs from being absent.
type field[T any] struct {
	value      T
	sent, null bool
}

func (r *request) optional[T any](name string, parse parser[T]) (f field[T]) {
	_ = r.body.load(r.gin) // check reports it
	r.body.taken = append(r.body.taken, name)
	raw, sent := r.body.fields[name]
	delete(r.body.fields, name)
	if f.sent, f.null = sent, raw.Kind() == 'n'; f.sent && !f.null {
		var err error
		f.value, err = parse(name, raw)
		r.fail(err)
	}
	return f
}

// notNull takes a field that may be absent, from a body that may not.
func (r *request) notNull[T any](name string, parse parser[T]) field[T] {
	f := r.optional(name, parse)
	if r.body.fields == nil {
		r.fail(malformed{http.StatusBadRequest, "this needs a JSON object as its body, with fields such as " + name})
	} else if f.null {
		r.fail(refusal.New(refusal.InvalidRequest, "%s cannot be null", name))
	}
	return f
}

func (r *request) required[T any](name string, parse parser[T]) T {
	f := r.notNull(name, parse)
	if !f.sent {
		r.fail(refusal.New(refusal.InvalidRequest, "%s is required", name))
	}
	return f.value
}

// patch leaves target alone if the field is absent, and resets it if the field is null.
func (f field[T]) patch(target *T, reset T) {
	if f.null {
		*target = reset
	} else if f.sent {
		*target = f.value
	}
}

func text(name string, raw jsontext.Value) (string, error) {
	unquoted, err := jsontext.AppendUnquote(nil, raw)
	if err != nil {
		return "", refusal.New(refusal.InvalidRequest, "%s must be a string", name)
	}
	return string(unquoted), nil
}

// integer also takes 2.0, which is how some languages write a whole number that has been a float.
func integer(name string, raw jsontext.Value) (int64, error) {
	whole, fraction, _ := strings.Cut(string(raw), ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	switch {
	case errors.Is(err, strconv.ErrRange):
		return 0, refusal.New(refusal.InvalidRequest, "%s is too large", name)
	case err != nil || strings.Trim(fraction, "0") != "":
		return 0, refusal.New(refusal.InvalidRequest, "%s must be a whole number, in plain digits and without quotes", name)
	}
	return n, nil
}

func instant(name string, raw jsontext.Value) (database.Time, error) {
	written, err := text(name, raw)
	if err != nil {
		return database.Time{}, err
	}
	return parseTime(name, written)
}

// parseTime takes all that RFC 3339 allows, which is more than Go's layout: lower case, and a
// space for the T. It also takes an offset without its colon, which is how strftime writes one.
func parseTime(name, written string) (database.Time, error) {
	written = strings.Replace(strings.ToUpper(strings.TrimSpace(written)), " ", "T", 1)
	t, err := time.Parse(time.RFC3339, written)
	if err != nil {
		t, err = time.Parse("2006-01-02T15:04:05Z0700", written)
	}
	if year := t.UTC().Year(); err != nil || year < 1 || year > 9999 {
		return database.Time{}, refusal.New(refusal.InvalidRequest,
			"%s must be an RFC 3339 time with an offset, such as 2030-01-31T20:00:00+08:00; without one it could be in any zone", name)
	}
	return database.At(t), nil
}
