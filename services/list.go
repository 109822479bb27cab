package services

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
)

type listView[View any] struct {
	Items      []View `json:"items"`
	NextCursor string `json:"next_cursor,omitzero"`
}

// list answers a request for a page, once the handler has taken its other parameters.
func (r *request) list[Item, View any](view func(Item) View, read func(context.Context, database.Paging) (database.Page[Item], error)) (reply, error) {
	paging := r.paging()
	if err := r.check(); err != nil {
		return reply{}, err
	}
	var page database.Page[Item]
	err := r.queries.run(r.ctx(), func(ctx context.Context) (err error) {
		page, err = read(ctx, paging)
		return err
	})
	views := make([]View, len(page.Items))
	for i, item := range page.Items {
		views[i] = view(item)
	}
	return ok(listView[View]{Items: views, NextCursor: page.Next}), err
}

// queryLimit bounds the requests that need a database connection to themselves,
// so that a flood of them cannot keep one from a group that holds a lock.
type queryLimit struct {
	running    chan struct{}
	waiting    atomic.Int64
	maxWaiting int64
}

const (
	queriesAtOnce = 4
	// The wait does not count against the query, or in a flood each would start just in time to be cancelled.
	queryWait    = 2 * time.Second
	queryTimeout = 5 * time.Second
)

func newQueryLimit(maxWaiting int) *queryLimit {
	return &queryLimit{running: make(chan struct{}, queriesAtOnce), maxWaiting: int64(maxWaiting)}
}

func (q *queryLimit) run(ctx context.Context, query func(context.Context) error) error {
	defer q.waiting.Add(-1)
	if q.waiting.Add(1) > q.maxWaiting {
		return refusal.ErrNoRoom
	}
	select {
	case <-ctx.Done():
	case <-time.After(queryWait):
	case q.running <- struct{}{}:
		defer func() { <-q.running }()
		ctx, cancel := context.WithTimeout(ctx, queryTimeout)
		defer cancel()
		return query(ctx)
	}
	return refusal.New(refusal.Busy, "the wait for the database was too long; nothing was done")
}
