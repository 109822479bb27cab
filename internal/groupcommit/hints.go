package groupcommit

import (
	"hash/maphash"
	"sync/atomic"
)

// hints remember the rows whose last group had something to write.
// For any other row, as after a sell-out, a group first reads without the lock,
// and asks for the lock only if it finds that it needs it. A hint picks the
// path and never the answer, so rows may share a slot and the table never grows.
type hints struct {
	seed  maphash.Seed
	slots [1 << 16]atomic.Bool
}

func newHints() *hints { return &hints{seed: maphash.MakeSeed()} }

func (h *hints) wrote(key string) *atomic.Bool {
	return &h.slots[maphash.String(h.seed, key)%uint64(len(h.slots))]
}
