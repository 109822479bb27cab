package live_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/suite"
	"github.com/seckill/seckill/loadtest/live"
)

// serve serves a page on the embedded servers, as `seckill up` does, and returns its URL.
func serve(t *testing.T, binary string) string {
	page := live.New(binary, true)
	server := httptest.NewServer(suite.Guard(page))
	t.Cleanup(func() {
		server.Close()
		if err := page.Close(); err != nil {
			t.Error(err)
		}
	})
	return server.URL
}

// call sends a POST if there is a body.
func call(t *testing.T, url, body string) (status int, reply string) {
	t.Helper()
	method := map[bool]string{true: http.MethodGet, false: http.MethodPost}[body == ""]
	request, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func missingBinary(t *testing.T) string { return filepath.Join(t.TempDir(), "no-seckill") }

func TestAWrongCommandIsRefusedWithItsReason(t *testing.T) {
	t.Parallel()
	url := serve(t, missingBinary(t))
	for _, c := range []struct{ path, body, reason string }{
		{"start", `{"lock":"redis://` + strings.TrimPrefix(url, "http://") + `","instances":1,"stock":1,"buyers":1}`, "the lock must be one of"},
		{"start", `{"lock":"none","instances":9,"stock":1,"buyers":1}`, "instances must be between 1 and 8"},
		{"start", `{"lock":"none","instances":1,"stock":0,"buyers":1}`, "stock must be between 1"},
		{"start", `{"lock":"none","instances":1,"stock":1,"buyers":100001}`, "buyers must be between 1"},
		{"start", `{"lock":"none","name":"` + strings.Repeat("鞋", 61) + `"}`, "at most 60 characters"},
		{"start", `{"name":"` + strings.Repeat("x", 5000) + `"}`, "too large"},
		{"start", `{"stock":1.5}`, "stock"},
		{"start", `{"colour":"red"}`, "colour"},
		{"freeze", `{}`, "no sale is running"},
		{"kill", `{}`, "no sale is running"},
	} {
		if status, reply := call(t, url+"/live/"+c.path, c.body); status != http.StatusBadRequest || !strings.Contains(reply, c.reason) {
			t.Errorf("%s %.80s: got %d %s, want %q", c.path, c.body, status, reply, c.reason)
		}
	}
	if _, state := call(t, url+"/live/state", ""); strings.Contains(state, `"current"`) {
		t.Errorf("a refused command started a sale: %s", state)
	}
}

func TestASaleThatCannotStartSaysWhyAndLeavesTheStageFree(t *testing.T) {
	t.Parallel()
	url := serve(t, missingBinary(t))
	for range 2 {
		status, state := call(t, url+"/live/start", `{"lock":"none","instances":1,"stock":1,"buyers":1}`)
		for deadline := time.Now().Add(patience); strings.Contains(state, `"starting"`) && time.Now().Before(deadline); {
			time.Sleep(20 * time.Millisecond)
			_, state = call(t, url+"/live/state", "")
		}
		if status != http.StatusOK || !strings.Contains(state, `"phase":"failed"`) || !strings.Contains(state, "no-seckill") {
			t.Fatalf("got %d, and then %s", status, state)
		}
	}
}
