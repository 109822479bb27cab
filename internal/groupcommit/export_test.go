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

// Rows counts the rows that have calls waiting, and those that have late ones.
func (e *Engine[Request, Answer, S]) Rows() (all, late int) {
	e.queue.mu.Lock()
	defer e.queue.mu.Unlock()
	return len(e.queue.room.byKey), e.queue.room.lateRows
}
