package stage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/sleep"
)

// Director is the actor who injects faults and inspects the result.
const Director = "lab"

// patience bounds a wait for something that is sure to happen.
const patience = time.Minute

// A Stage is where one act is played.
type Stage struct {
	ctx      context.Context
	servers  *Servers
	timeline timeline
	closers  []func() error
}

// Say puts something that involves no server on the timeline.
func (s *Stage) Say(who, format string, args ...any) {
	s.timeline.say(who, fmt.Sprintf(format, args...))
}

// Sleep lets real time pass.
func (s *Stage) Sleep(d time.Duration) {
	if !sleep.For(s.ctx, d) {
		s.Must(context.Cause(s.ctx))
	}
}

// Must ends the lab if err is not nil.
func (s *Stage) Must(err error) {
	if err != nil {
		panic(abort{cmp.Or(context.Cause(s.ctx), err)})
	}
}

// An Attempt is one actor's try at something. It calls meanwhile at its most
// delicate moment, and returns false if it was turned away and should try again.
type Attempt func(who string, meanwhile func()) (done bool)

// Interleave runs the second actor's attempt in the middle of the first's, and
// reports whether it got through. Whoever was turned away tries again afterwards.
func (s *Stage) Interleave(first, second string, attempt Attempt) (overtook bool) {
	nothing := func() {}
	retry := func(who string) {
		s.Say(who, "tries again")
		attempt(who, nothing)
	}
	done := attempt(first, func() {
		s.Say(first, "stalls for a moment")
		overtook = attempt(second, nothing)
		s.Say(first, "goes on")
	})
	if !done {
		retry(first)
	}
	if !overtook {
		retry(second)
	}
	return overtook
}

// Crowd runs many actors at once, in no scripted order and off the timeline.
// It returns how long they took and how many commands they sent.
func (s *Stage) Crowd(actors int, play func(who string)) (took time.Duration, commands int) {
	s.timeline.mute()
	began := time.Now()
	var crowd errgroup.Group
	for i := range actors {
		crowd.Go(func() error { return catch(func() { play(fmt.Sprint("crowd-", i)) }) })
	}
	s.Must(crowd.Wait())
	return time.Since(began), s.timeline.unmute()
}

// await waits for something to become true, off the timeline.
func (s *Stage) await(what string, happened func() bool) {
	for deadline := time.Now().Add(patience); !happened(); s.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Must(fmt.Errorf("waited %v for %s", patience, what))
		}
	}
}

func (s *Stage) onClose(closer func() error) { s.closers = append(s.closers, closer) }

func (s *Stage) play(act Act) (finding Finding, err error) {
	defer func() {
		for _, closer := range slices.Backward(s.closers) {
			err = errors.Join(err, closer())
		}
	}()
	err = catch(func() { finding = act.Play(s) })
	return finding, err
}

// abort carries an error from Must to catch, past the script.
type abort struct{ err error }

func catch(script func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	script()
	return nil
}
