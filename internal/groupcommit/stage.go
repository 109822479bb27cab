package groupcommit

import (
	"runtime"
	"sync"
)

// stage is a goroutine that does one kind of work for everything that is
// waiting at once. What arrives in the meantime makes the next batch.
type stage[Item any] struct {
	jobs    chan job[Item]
	running sync.WaitGroup
}

type job[Item any] struct {
	item Item
	done chan struct{}
}

func newJob[Item any](item Item) job[Item] { return job[Item]{item: item, done: make(chan struct{})} }

// maxGroups is about the most groups that share a statement.
const maxGroups = 512

func startStage[Item any](capacity int, work func([]Item)) *stage[Item] {
	s := &stage[Item]{jobs: make(chan job[Item], capacity)}
	s.running.Go(func() {
		for first := range s.jobs {
			runtime.Gosched() // the first was often woken with others, which would just miss this batch
			batch, items := []job[Item]{first}, []Item{first.item}
			for range len(s.jobs) {
				next := <-s.jobs
				batch, items = append(batch, next), append(items, next.item)
			}
			work(items)
			for _, j := range batch {
				close(j.done)
			}
		}
	})
	return s
}

// do returns when the item has been through the stage.
func (s *stage[Item]) do(item Item) {
	j := newJob(item)
	s.jobs <- j
	<-j.done
}

// offer is do for a caller who would rather not wait. It returns nil if the stage is full.
func (s *stage[Item]) offer(item Item) (done <-chan struct{}) {
	j := newJob(item)
	select {
	case s.jobs <- j:
		return j.done
	default:
		return nil
	}
}

func (s *stage[Item]) stop() {
	close(s.jobs)
	s.running.Wait()
}
