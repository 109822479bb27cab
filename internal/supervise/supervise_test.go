package supervise_test

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/supervise"
)

// service passes both checkpoints every millisecond, until it is orphaned.
type service struct {
	*supervise.Child
	stdin         io.Closer
	reads, writes atomic.Int64
}

func startService(t *testing.T) *service {
	t.Helper()
	childIn, toChild := io.Pipe()
	fromChild, childOut := io.Pipe()
	s := &service{Child: supervise.Watch(toChild, fromChild), stdin: toChild}
	ctx, checkpoint := supervise.Attach(context.Background(), childIn, childOut)
	go func() {
		defer childOut.Close()
		for ctx.Err() == nil {
			time.Sleep(time.Millisecond)
			s.reads.Add(1)
			checkpoint(groupcommit.AfterRead)
			s.writes.Add(1)
			checkpoint(groupcommit.InTransaction)
		}
	}()
	t.Cleanup(func() {
		_ = toChild.Close()
		s.Wait()
	})
	return s
}

func (s *service) moves() bool {
	before := s.reads.Load()
	time.Sleep(time.Second)
	return s.reads.Load() > before
}

func TestChildWaitsAtTheArmedCheckpointUntilReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startService(t)
		for checkpoint, unwritten := range map[string]int64{groupcommit.AfterRead: 1, groupcommit.InTransaction: 0} {
			if err := s.Catch(t.Context(), checkpoint); err != nil {
				t.Fatal(err)
			}
			if s.moves() {
				t.Fatalf("went on past %s", checkpoint)
			}
			if got := s.reads.Load() - s.writes.Load(); got != unwritten {
				t.Errorf("at %s, %d reads are unwritten, want %d", checkpoint, got, unwritten)
			}
			s.Release()
			if !s.moves() {
				t.Fatalf("still at %s after its release", checkpoint)
			}
		}
	})
}

func TestAbandonedTrapLeavesTheChildRunning(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startService(t)
		for range 100 { // the deadline ties with the child's arrival
			ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
			if s.Catch(ctx, groupcommit.AfterRead) == nil {
				s.Release()
			}
			cancel()
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := s.Catch(ctx, "never passed"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("Catch = %v: a stale report was believed", err)
		}
		if !s.moves() {
			t.Error("the child is stuck")
		}
	})
}

func TestOrphanLeavesItsCheckpointAndEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := startService(t)
		if err := s.Catch(t.Context(), groupcommit.InTransaction); err != nil {
			t.Fatal(err)
		}
		_ = s.stdin.Close()
		s.Wait()
		if err := s.Catch(t.Context(), groupcommit.AfterRead); !errors.Is(err, supervise.ErrExited) {
			t.Errorf("Catch = %v, want ErrExited", err)
		}
	})
}
