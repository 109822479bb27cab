package groupcommit

import "github.com/seckill/seckill/internal/refusal"

const (
	// maxHolds is how many groups may be ahead of a call. Behind more, it would only wait to be refused.
	maxHolds = 256
	// smallCrowd is how many calls may wait however slow things are, so as to sit out the death of a holder.
	smallCrowd = 256
	// manyRows is how many must be late to show that the whole shop is behind, and not just a few locks stuck.
	manyRows = 256
	// lateShare divides a call's patience to give the time after which it is late. Those
	// admitted until then are served in time, unless they came over lateShare times too fast.
	lateShare = 5
)

// room decides who may wait. It bounds the wait as well as the crowd: if a slow shop took all
// who fit, each would reach the front just as its caller gave up, and the commits would serve nobody.
// It is guarded by the queue's mutex.
type room struct {
	maxWaiting, maxForRow int

	waiting  int
	byKey    map[string]*backlog
	lateRows int
	closed   bool
}

// backlog counts the calls for one row.
type backlog struct{ waiting, late int }

func newRoom(maxGroup, maxWaiting int) *room {
	// One row may not fill the room, or a stuck lock would shut out every other.
	return &room{maxWaiting: maxWaiting, maxForRow: min(maxWaiting-maxWaiting/4, maxHolds*maxGroup), byKey: map[string]*backlog{}}
}

func (r *room) check(key string) error {
	full, behind := r.waiting >= r.maxWaiting, r.lateRows >= manyRows
	if row := r.byKey[key]; row != nil {
		full, behind = full || row.waiting >= r.maxForRow, behind || row.late > 0
	}
	if r.closed || full || behind && r.waiting >= smallCrowd {
		return refusal.ErrNoRoom
	}
	return nil
}

func (r *room) enter(key string) error {
	if err := r.check(key); err != nil {
		return err
	}
	if r.byKey[key] == nil {
		r.byKey[key] = &backlog{}
	}
	r.byKey[key].waiting++
	r.waiting++
	return nil
}

func (r *room) markLate(key string) {
	row := r.byKey[key]
	if row.late++; row.late == 1 {
		r.lateRows++
	}
}

func (r *room) leave(key string, late bool) {
	row := r.byKey[key]
	if late {
		if row.late--; row.late == 0 {
			r.lateRows--
		}
	}
	if row.waiting--; row.waiting == 0 {
		delete(r.byKey, key)
	}
	r.waiting--
}
