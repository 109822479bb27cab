package mysqllock

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	sweepInterval = time.Minute
	// sweepBatch tokens fit in GROUP_CONCAT's default limit of 1,024 bytes.
	sweepBatch = 50
)

// evict deletes those of the listed rows that have expired and that no transaction pins.
// It is one statement, so that a client that freezes half way blocks nobody.
func (s *store) evict(ctx context.Context, tokens string) (int64, error) {
	did, err := s.exec(ctx, fmt.Sprintf(`
		DELETE lockkit_locks FROM (
			SELECT token FROM lockkit_locks FORCE INDEX (PRIMARY)
			WHERE token IN (%s) AND expires_at <= UTC_TIMESTAMP(6) LIMIT %d FOR UPDATE SKIP LOCKED
		) AS expired STRAIGHT_JOIN lockkit_locks FORCE INDEX (PRIMARY) ON lockkit_locks.token = expired.token`, tokens, sweepBatch))
	return did.rows, err
}

// sweepIfDue removes what crashed holders left under names that nobody asks for
// again. It takes one batch a call, and stays due until it has seen every row.
func (s *store) sweepIfDue(ctx context.Context) error {
	if !s.sweep.TryLock() {
		return nil
	}
	defer s.sweep.Unlock()
	if time.Now().Before(s.sweep.due) {
		return nil
	}
	var tokens string
	var last int64
	err := s.scan(ctx, fmt.Sprintf(`
		SELECT COALESCE(GROUP_CONCAT(token), ''), COALESCE(MAX(token), 0) FROM (
			SELECT token FROM lockkit_locks WHERE token > %d AND expires_at <= UTC_TIMESTAMP(6) ORDER BY token LIMIT %d
		) AS batch`, s.sweep.after, sweepBatch), &tokens, &last)
	if err != nil {
		return err
	}
	if s.sweep.after = last; last == 0 {
		s.sweep.due = time.Now().Add(sweepInterval)
		return nil
	}
	_, err = s.evict(ctx, tokens)
	return err
}

// A sweep is the progress of the search for expired rows.
type sweep struct {
	sync.Mutex
	due   time.Time
	after int64 // the last token seen
}
