package groupcommit

import (
	"context"

	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
)

// Finder reads rows by id, with one query for all the callers who are waiting.
// It is no cache: each caller is answered from a read that began after their call.
type Finder[Row any] struct {
	reader  *stage[*search[Row]]
	missing func(id string) error
}

type search[Row any] struct {
	id  string
	row *Row
	err error
}

// NewFinder starts a Finder for a table. It refuses an id that has no row with the error that missing makes.
func NewFinder[Row any](config Config, table string, idOf func(Row) string, missing func(id string) error) *Finder[Row] {
	return &Finder[Row]{missing: missing, reader: startStage(config.MaxWaiting, func(searches []*search[Row]) {
		ids := make([]string, len(searches))
		for i, s := range searches {
			ids[i] = s.id
		}
		var rows []Row
		reads := config.DB.Reads()
		reads.ByID(&rows, table, ids)
		err := reads.Flush(context.Background())
		byID := make(map[string]*Row, len(rows))
		for i, row := range rows {
			byID[idOf(row)] = &rows[i]
		}
		for _, s := range searches {
			s.row, s.err = byID[s.id], err
		}
	})}
}

// Find returns the row with an id.
func (f *Finder[Row]) Find(ctx context.Context, id string) (row Row, err error) {
	if len(id) > valid.MaxIDBytes { // enough of these would make the query too large, and fail the others in it
		return row, f.missing(id[:valid.MaxIDBytes] + "…")
	}
	s := &search[Row]{id: id}
	done := f.reader.offer(s)
	if done == nil {
		return row, refusal.ErrNoRoom
	}
	select {
	case <-ctx.Done():
		return row, ctx.Err()
	case <-done:
	}
	switch {
	case s.err != nil:
		return row, s.err
	case s.row == nil:
		return row, f.missing(id)
	}
	return *s.row, nil
}

// Close ends the Finder, once nobody is calling Find.
func (f *Finder[Row]) Close() { f.reader.stop() }
