package stage

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
)

// timeline prints an act. Its heading and its clock wait for the first step, so that starting servers takes no time.
type timeline struct {
	out          io.Writer
	heading      string
	servers      []string
	scriptsShown map[Script]bool

	mu       sync.Mutex
	began    time.Time
	muted    bool
	commands int // since it was muted
}

func (t *timeline) uses(server string) {
	if !slices.Contains(t.servers, server) {
		t.servers = append(t.servers, server)
	}
}

func (t *timeline) say(who, text string) { t.step(who, "("+text+")") }

func (t *timeline) command(who, server, command, reply string) {
	t.mu.Lock()
	t.commands++
	t.mu.Unlock()
	t.step(who, fmt.Sprintf("%-9s %-47s -> %s", server, command, reply))
}

func (t *timeline) step(who, text string) {
	t.printf("") // starts the clock
	t.printf("   %6.3fs  %-7s %s\n", time.Since(t.began).Seconds(), who, text)
}

// explain shows a script's source the first time that a lab uses it.
func (t *timeline) explain(script Script) {
	t.mu.Lock()
	shown := t.scriptsShown[script]
	t.scriptsShown[script] = true
	t.mu.Unlock()
	if !shown {
		for line := range strings.SplitSeq(strings.TrimSpace(script.Lua), "\n") {
			t.printf("%30s| %s\n", "", strings.ReplaceAll(line, "\t", "  "))
		}
	}
}

func (t *timeline) printf(format string, args ...any) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.began.IsZero() {
		t.began = time.Now()
		fmt.Fprintf(t.out, "\n%s\n   on %s\n", t.heading, strings.Join(t.servers, " and "))
	}
	if !t.muted {
		fmt.Fprintf(t.out, format, args...)
	}
}

func (t *timeline) mute() { t.muted, t.commands = true, 0 }

func (t *timeline) unmute() (commands int) {
	t.muted = false
	return t.commands
}
