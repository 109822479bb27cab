// Package live is the page on which a presenter runs a sale, watches it, strikes
// the holder of the lock, and compares the runs. Each run is one trial of package
// loadtest, on private servers that hold nothing else.
package live

import (
	"embed"
	"encoding/json/v2"
	"io/fs"
	"net/http"

	"github.com/seckill/seckill/internal/storeurl"
	"github.com/seckill/seckill/loadtest"
)

//go:embed static
var static embed.FS

// maxBody is far above the largest form.
const maxBody = 4 << 10

// A Page serves the page and its API. It has no accounts, so it must be
// served on loopback only, and behind a guard against other web sites.
type Page struct {
	http.Handler
	stage *stage
}

// New starts no server until the first sale. Binary is the path of the seckill command;
// embedded uses SQLite and miniredis even where real servers are installed. The caller must Close the Page.
func New(binary string, embedded bool) *Page {
	s := newStage(binary, embedded)
	files, _ := fs.Sub(static, "static") // fails only on a malformed name

	mux := http.NewServeMux()
	mux.Handle("GET /", http.FileServerFS(files))
	mux.HandleFunc("GET /live/state", func(w http.ResponseWriter, _ *http.Request) { reply(w, http.StatusOK, s.snapshot()) })
	mux.Handle("POST /live/start", s.command(s.start))
	mux.Handle("POST /live/freeze", s.command(func(none) error { return s.strike(loadtest.PauseAfterRead) }))
	mux.Handle("POST /live/kill", s.command(func(none) error { return s.strike(loadtest.Kill) }))
	mux.Handle("POST /live/stop", s.command(func(none) error { s.stop(); return nil }))
	mux.Handle("POST /live/clear", s.command(func(none) error { s.clear(); return nil }))
	return &Page{Handler: mux, stage: s}
}

// Close ends the sale, if there is one, and the servers.
func (p *Page) Close() error { return p.stage.close() }

// none is the arguments of a command that has none.
type none struct{}

// command answers with the state that it leaves, or with why it was refused.
func (s *stage) command[Arguments any](do func(Arguments) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var arguments Arguments
		err := json.UnmarshalRead(http.MaxBytesReader(w, r.Body, maxBody), &arguments, json.RejectUnknownMembers(true))
		if err == nil {
			err = do(arguments)
		}
		if err != nil {
			reply(w, http.StatusBadRequest, map[string]string{"detail": storeurl.Redact(err.Error())})
			return
		}
		reply(w, http.StatusOK, s.snapshot())
	}
}

func reply[Body any](w http.ResponseWriter, status int, body Body) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, body) // fails only if the browser has gone
}
