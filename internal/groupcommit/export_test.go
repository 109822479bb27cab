package groupcommit

// Queued counts the calls that are waiting for a lock.
func (e *Engine[Request, Answer, S]) Queued() (count int) {
	e.queue.mu.Lock()
	defer e.queue.mu.Unlock()
	for lane, g := range e.queue.open {
		if lane.locking {
			count += len(g.calls)
		}
	}
	return count
}
