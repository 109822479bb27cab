// Package supervise ties a service to the process that started it, through the
// service's standard input and output.
//
// The service ends when its input closes, so it cannot outlive its parent however
// the parent dies. And the parent can stop the service at a named checkpoint, to
// freeze or kill it exactly there instead of hoping to hit the moment.
package supervise

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"strings"
	"sync/atomic"
)

// The protocol is one line a message. Traps have ids, so that the late report
// of an abandoned one is not taken for the report of the next.
const (
	verbArm     = "arm"     // parent: "arm ID CHECKPOINT"
	verbRelease = "release" // parent: "release"
	verbReached = "reached" // child: "reached ID"
)

// A trap stops the first goroutine that passes its checkpoint.
type trap struct {
	id, checkpoint string
	released       chan struct{}
}

type tether struct {
	toParent io.Writer
	armed    atomic.Pointer[trap]
}

// Attach is the child's side. The returned context ends when fromParent does.
// The returned function marks a checkpoint: unless the parent has armed that
// name, it costs one atomic load.
func Attach(ctx context.Context, fromParent io.Reader, toParent io.Writer) (context.Context, func(checkpoint string)) {
	ctx, orphaned := context.WithCancel(ctx)
	t := &tether{toParent: toParent}
	// A read of standard input cannot be interrupted, so nobody waits for this.
	go func() {
		defer orphaned()
		t.obey(fromParent)
	}()
	return ctx, t.pass
}

func (t *tether) obey(fromParent io.Reader) {
	var current *trap
	release := func() {
		if current != nil {
			t.armed.Store(nil)
			close(current.released)
			current = nil
		}
	}
	defer release()

	for lines := bufio.NewScanner(fromParent); lines.Scan(); {
		release()
		if words := strings.Fields(lines.Text()); len(words) == 3 && words[0] == verbArm {
			current = &trap{id: words[1], checkpoint: words[2], released: make(chan struct{})}
			t.armed.Store(current)
		}
	}
}

func (t *tether) pass(checkpoint string) {
	armed := t.armed.Load()
	if armed == nil || armed.checkpoint != checkpoint || !t.armed.CompareAndSwap(armed, nil) {
		return
	}
	if _, err := fmt.Fprintln(t.toParent, verbReached, armed.id); err == nil {
		<-armed.released
	}
}
