package services

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
)

func posted(body []byte, header http.Header) *request {
	req := httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body))
	req.Header = header
	return newRequest(&gin.Context{Request: req}, nil)
}

func blamesTheClient(err error) bool {
	_, unreadable := errors.AsType[malformed](err)
	return unreadable || refusal.CodeOf(err) == refusal.InvalidRequest
}

// Whatever is accepted must mean the same to the standard library, in exact arithmetic.
func FuzzBody(f *testing.F) {
	for _, seed := range []string{
		`{"id":"a","n":1}`, "\uFEFF { \"n\" : -2.00 ,\r\n\"id\":\"\\u978b\\ud83d\\udc5f\"}", `{"id":"","n":9223372036854775807}`,
		`{"id":"a","n":9223372036854775808}`, `{"id":"a","n":1.0e1}`, `{"id":"a","n":1.01}`, `{"id":"a","n":"1.0"}`, `{"id":"\ud83d","n":1}`,
		`{"id":"a","n":1,"n":2}`, `{"id":"a","N":1}`, `{"id":null,"n":[1.0]}`, `{"id":"a","n":1}x`, `null`, ``, "\u00a0",
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		r := posted(body, nil)
		id, n := r.required("id", text), r.required("n", integer)
		if err := r.check(); err != nil {
			if !blamesTheClient(err) {
				t.Fatalf("%q would be a 500: %v", body, err)
			}
			return
		}
		var fields map[string]json.RawMessage
		var wantID string
		if err := json.Unmarshal(bytes.TrimPrefix(body, []byte("\uFEFF")), &fields); err != nil || len(fields) != 2 {
			t.Fatalf("%q was accepted: %v", body, err)
		}
		wantN, isNumber := new(big.Rat).SetString(string(fields["n"]))
		if json.Unmarshal(fields["id"], &wantID) != nil || id != wantID || !isNumber || wantN.Cmp(big.NewRat(n, 1)) != 0 {
			t.Fatalf("%q was read as %q and %d", body, id, n)
		}
	})
}

// Whatever is accepted names its offset, and can be written in a reply and read again.
func FuzzTime(f *testing.F) {
	for _, seed := range []string{
		"2030-01-31T20:00:00+08:00", " 2030-01-31 12:00:00.1234567z ", "2030-01-31T20:00:00", "2030-01-31T20:00:00+0800",
		"9999-12-31T23:59:59-01:00", "0000-01-01T00:00:00Z", "1969-12-31T23:59:59.9999999Z", "2030-02-30T00:00:00Z",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, written string) {
		got, err := parseTime("when", written)
		if err != nil {
			if !blamesTheClient(err) || !strings.Contains(err.Error(), "when") {
				t.Fatalf("%q: %v", written, err)
			}
			return
		}
		if clock := strings.TrimSpace(written)[len("2030-01-31"):]; !strings.ContainsAny(clock, "Zz+-") {
			t.Fatalf("%q has no offset, and was read as %v", written, got)
		}
		reply, err := got.MarshalText()
		if again, againErr := parseTime("when", string(reply)); err != nil || againErr != nil || again != got {
			t.Fatalf("%q was read as %v, and that as %v: %v", written, got, again, errors.Join(err, againErr))
		}
	})
}

// Every way to write an instant gives that instant.
func FuzzTimeSpellings(f *testing.F) {
	f.Add(uint32(1896091200), uint32(0), int16(0))
	f.Add(uint32(0), uint32(999_999), int16(-570))
	f.Fuzz(func(t *testing.T, seconds, micros uint32, offsetMinutes int16) {
		want := time.Unix(int64(seconds), int64(micros%1e6)*1000)
		plain := want.In(time.FixedZone("", int(offsetMinutes)%(24*60)*60)).Format(time.RFC3339Nano)
		for _, written := range []string{plain, strings.ToLower(plain), strings.Replace(plain, "T", " ", 1)} {
			if got, err := parseTime("when", written); err != nil || !got.Equal(want) {
				t.Fatalf("%q was read as %v, %v", written, got, err)
			}
		}
	})
}

// A key that is quoted is that key, and whatever is accepted can be stored.
func FuzzKey(f *testing.F) {
	for _, seed := range []string{"k", `"k"`, `"`, `""`, `a\"b\\`, `\\"`, "钥匙", "\xff", " ", strings.Repeat("k", 256)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sent string) {
		read := func(value string) (string, error) {
			r := posted(nil, http.Header{keyHeader: {value}})
			key := r.requiredKey()
			return key, r.check()
		}
		if key, err := read(sent); err == nil && valid.Key(key) != nil || err != nil && !blamesTheClient(err) {
			t.Fatalf("%q was read as %q, %v", sent, key, err)
		}
		quoted := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(sent) + `"`
		if key, err := read(quoted); (err == nil) != (valid.Key(sent) == nil) || err == nil && key != sent {
			t.Fatalf("%s was read as %q, %v", quoted, key, err)
		}
	})
}
