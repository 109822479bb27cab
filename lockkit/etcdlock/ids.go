package etcdlock

import (
	"crypto/rand"
	"sync"
)

// maxSpareIDs bounds what a burst of claims leaves in memory.
const maxSpareIDs = 1024

// ids name claims, and are used again. Until it compacts, etcd walks over every
// key that a queue ever had, so a new key for each claim would slow a busy name without end.
type ids struct {
	mu    sync.Mutex
	spare []string
}

func (i *ids) take() string {
	i.mu.Lock()
	defer i.mu.Unlock()
	last := len(i.spare) - 1
	if last < 0 {
		return rand.Text()
	}
	id := i.spare[last]
	i.spare = i.spare[:last]
	return id
}

// giveBack takes the id of a claim whose key is gone and cannot still be created.
func (i *ids) giveBack(id string) {
	i.mu.Lock()
	defer i.mu.Unlock()
	if len(i.spare) < maxSpareIDs {
		i.spare = append(i.spare, id)
	}
}
