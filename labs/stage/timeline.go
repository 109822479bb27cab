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

// The columns: time and actor, then server, command and reply.
const (
	actorWidth   = len("    0.000s  click-1 ")
	serverWidth  = len("zookeeper ")
	commandWidth = 48
)

func (t *timeline) say(who, text string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.step(who, "("+text+")")
}

// command keeps the replies in one column, so a long command gets a line to itself.
func (t *timeline) command(who, server, command, reply string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.commands++
	if len(command) >= commandWidth {
		command += "\n" + strings.Repeat(" ", actorWidth+serverWidth+commandWidth)
	}
	t.step(who, fmt.Sprintf("%-*s%-*s-> %s", serverWidth, server, commandWidth, command, reply))
}

// explain shows a script's source the first time that a lab uses it.
func (t *timeline) explain(script Script) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.muted || t.scriptsShown[script] {
		return
	}
	t.scriptsShown[script] = true
	for line := range strings.SplitSeq(strings.TrimSpace(script.Lua), "\n") {
		fmt.Fprintf(t.out, "%*s| %s\n", actorWidth+serverWidth, "", line)
	}
}

func (t *timeline) step(who, text string) {
	t.begin()
	if !t.muted {
		fmt.Fprintf(t.out, "%-*s%s\n", actorWidth, fmt.Sprintf("%9.3fs  %s ", time.Since(t.began).Seconds(), who), text)
	}
}

func (t *timeline) conclude(text string) {
	t.begin()
	fmt.Fprintf(t.out, "   => %s.\n", text)
}

func (t *timeline) begin() {
	if t.began.IsZero() {
		t.began = time.Now()
		fmt.Fprintf(t.out, "\n%s\n   on %s\n", t.heading, strings.Join(t.servers, " and "))
	}
}

func (t *timeline) mute() { t.muted, t.commands = true, 0 }

func (t *timeline) unmute() (commands int) {
	t.muted = false
	return t.commands
}
