package report

import (
	"slices"
	"time"

	"github.com/seckill/seckill/loadtest/audit"
)

// A timeline is a race drawn to scale, from the first read to the last write.
type timeline struct {
	*audit.Race
	Lanes [2]lane
	// SameStock is false if one of the orders was decided after others of its group.
	SameStock bool
}

// A lane is one writer, from its read to its write.
type lane struct {
	audit.Writer
	// Read and Written are milliseconds into the timeline; Start and Width are percentages of it.
	Read, Written float64
	Start, Width  float64
}

func newTimeline(race *audit.Race) *timeline {
	writers := []audit.Writer{race.First, race.Second}
	slices.SortStableFunc(writers, func(a, b audit.Writer) int { return a.ReadAt.Compare(b.ReadAt) })
	since := func(at time.Time) float64 { return at.Sub(writers[0].ReadAt).Seconds() * 1000 }
	const tick = 0.001 // of the clock that the rows were stamped with
	span := max(since(writers[0].WrittenAt), since(writers[1].WrittenAt), tick)

	t := &timeline{Race: race, SameStock: race.First.StockRead == race.Second.StockRead}
	for i, w := range writers {
		read, written := since(w.ReadAt), since(w.WrittenAt)
		t.Lanes[i] = lane{Writer: w, Read: read, Written: written, Start: 100 * read / span, Width: 100 * (written - read) / span}
	}
	return t
}

// ReadDuringWrite is true if the second read came after the first write had begun, though before it was committed.
func (t *timeline) ReadDuringWrite() bool { return t.Lanes[1].Read > t.Lanes[0].Written }
