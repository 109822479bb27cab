package live

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/storeurl"
	"github.com/seckill/seckill/loadtest"
)

// keptRuns is how many finished runs stay for comparison.
const keptRuns = 12

// A stage plays one sale at a time, and remembers the last few. Every browser sees the same one.
type stage struct {
	rig      *loadtest.Rig
	embedded bool
	playing  sync.WaitGroup

	mu      sync.Mutex
	state   state
	started int
	closed  bool
	// These belong to the sale that is playing.
	cancel context.CancelFunc
	faults chan loadtest.Fault
	struck int
}

// state is all that the page shows.
type state struct {
	// Current is the sale that is playing, or the last one. Finished are those that were audited, oldest first.
	Current   run   `json:"current,omitzero"`
	Finished  []run `json:"finished"`
	CanStrike bool  `json:"can_strike"`
	CanFreeze bool  `json:"can_freeze"`
}

func newStage(binary string, embedded bool) *stage {
	setup := loadtest.Setup{Binary: binary}
	if embedded {
		setup.Database = "sqlite"
	}
	return &stage{rig: loadtest.NewRig(setup), embedded: embedded, state: state{CanFreeze: sandbox.CanFreeze}}
}

// snapshot may be read without the mutex, since the slices in a state are only ever appended to or replaced.
func (s *stage) snapshot() state {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := s.state
	now.CanStrike = s.whyNotStrike() == nil
	return now
}

func (s *stage) start(c choice) error {
	if err := c.validate(); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.closed:
		return errors.New("seckill up is stopping")
	case s.state.Current.playing():
		return errors.New("a sale is running: wait for it, or stop it")
	}
	s.started++
	s.state.Current = newRun(s.started, c)
	ctx, cancel := context.WithCancel(context.Background())
	s.cancel, s.faults, s.struck = cancel, make(chan loadtest.Fault, 1), 0
	watcher := loadtest.Watcher{Progress: s.advance, Gauges: true, Faults: s.faults}
	s.playing.Go(func() {
		defer cancel()
		result, err := s.rig.Run(ctx, c.trial(s.embedded), watcher)
		s.finish(result, err, ctx.Err() != nil)
	})
	return nil
}

func (s *stage) advance(progress loadtest.Progress) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Current.advance(progress)
}

func (s *stage) finish(result *loadtest.Result, err error, stoppedByUser bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch current := &s.state.Current; {
	case err == nil:
		current.conclude(result)
		s.state.Finished = slices.Concat(s.state.Finished[max(0, len(s.state.Finished)-keptRuns+1):], []run{*current})
	case stoppedByUser:
		current.Phase = stopped
	default:
		current.Phase, current.Outcome = failed, storeurl.Redact(err.Error())
	}
}

func (s *stage) strike(fault loadtest.Fault) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.whyNotStrike(); err != nil {
		return err
	}
	s.struck++
	s.faults <- fault // there is room, since every earlier one has ended
	return nil
}

func (s *stage) whyNotStrike() error {
	current := s.state.Current
	strikes := current.Progress.Strikes
	switch {
	case current.Phase != selling:
		return errors.New("no sale is running")
	case len(strikes) < s.struck || s.struck > 0 && strikes[s.struck-1].End == 0:
		return errors.New("the last fault is not over yet")
	case current.Progress.Refused > 0:
		return errors.New("the stock has run out, so nobody needs the lock any more")
	}
	return nil
}

func (s *stage) stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Current.playing() {
		s.cancel()
	}
}

func (s *stage) clear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.state.Finished = nil; !s.state.Current.playing() {
		s.state.Current, s.started = run{}, 0
	}
}

func (s *stage) close() error {
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()
	s.stop()
	s.playing.Wait()
	return s.rig.Close()
}
