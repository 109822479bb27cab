package groupcommit

import (
	"hash/maphash"
	"sync/atomic"
)

// hints remember whether a row's last group had anything to write. If it had
// not, as after a sell-out, the next group reads without the lock, and asks for
// the lock only if it finds that it needs it. A hint picks the path and never
// the answer, so rows may share a slot and the table never grows.
type hints struct {
	seed  maphash.Seed
	slots [1 << 16]atomic.Bool
}

func (h *hints) slot(key string) *atomic.Bool {
	return &h.slots[maphash.String(h.seed, key)%uint64(len(h.slots))]
}

func (h *hints) set(key string, wrote bool) { h.slot(key).Store(wrote) }

func (h *hints) wrote(key string) bool { return h.slot(key).Load() }
