package groupcommit

import "sync"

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

const maxBatch = 512

func startStage[Item any](work func([]Item)) *stage[Item] {
	s := &stage[Item]{jobs: make(chan job[Item], maxBatch)}
	s.running.Go(func() {
		for first := range s.jobs {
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
	j := job[Item]{item: item, done: make(chan struct{})}
	s.jobs <- j
	<-j.done
}

func (s *stage[Item]) stop() {
	close(s.jobs)
	s.running.Wait()
}
