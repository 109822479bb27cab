package supervise

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
)

// ErrExited means that the child ended before it reached the checkpoint.
var ErrExited = errors.New("the process has exited")

// Child is the parent's side of one supervised process.
type Child struct {
	toChild io.Writer
	traps   atomic.Int64
	reached chan string // holds the latest report, and closes with the child's output
}

// Watch reads the child's reports until fromChild ends.
func Watch(toChild io.Writer, fromChild io.Reader) *Child {
	c := &Child{toChild: toChild, reached: make(chan string, 1)}
	go func() {
		defer close(c.reached)
		for lines := bufio.NewScanner(fromChild); lines.Scan(); {
			if id, ok := strings.CutPrefix(lines.Text(), verbReached+" "); ok {
				select {
				case <-c.reached: // of a trap that was abandoned
				default:
				}
				c.reached <- id
			}
		}
	}()
	return c
}

// Catch waits until the child passes the checkpoint, and keeps the goroutine that
// did so there until Release. After an error nothing is armed or kept waiting.
// A child has one trap at a time.
func (c *Child) Catch(ctx context.Context, checkpoint string) error {
	id := strconv.FormatInt(c.traps.Add(1), 10)
	if _, err := fmt.Fprintln(c.toChild, verbArm, id, checkpoint); err != nil {
		return ErrExited
	}
	for {
		select {
		case reached, alive := <-c.reached:
			if !alive {
				return ErrExited
			}
			if reached == id {
				return nil
			}
		case <-ctx.Done():
			c.Release()
			return ctx.Err()
		}
	}
}

// Release lets the child go on. It is harmless if nothing was caught or the child has died.
func (c *Child) Release() {
	_, _ = fmt.Fprintln(c.toChild, verbRelease)
}

// Wait returns once the child's output has ended.
func (c *Child) Wait() {
	for range c.reached { // draining is the point
	}
}
