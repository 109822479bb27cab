package groupcommit

import (
	"hash/maphash"
	"sync/atomic"
	"time"
)

// hints remember the rows whose last group, a moment ago, had something to write.
// For any other row, as after a sell-out, a group first reads without the lock,
// and asks for the lock only if it finds that it needs it. A hint picks the
// path and never the answer, so rows may share a slot and the table never grows.
type hints struct {
	seed  maphash.Seed
	epoch time.Time
	until [1 << 15]atomic.Int64 // after the epoch
}

// hintLife outlasts the gaps between the sales of a slow product. A hint must lapse, or
// long after a sell-out elsewhere, a buyer could wait for a lock only to be refused.
const hintLife = 3 * time.Second

func newHints() *hints { return &hints{seed: maphash.MakeSeed(), epoch: time.Now()} }

func (h *hints) slot(key string) *atomic.Int64 {
	return &h.until[maphash.String(h.seed, key)%uint64(len(h.until))]
}

func (h *hints) set(key string, wrote bool) {
	var until time.Duration
	if wrote {
		until = time.Since(h.epoch) + hintLife
	}
	h.slot(key).Store(int64(until))
}

func (h *hints) wrote(key string) bool { return int64(time.Since(h.epoch)) < h.slot(key).Load() }
