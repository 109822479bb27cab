package zklock

import (
	"context"
	"maps"
	"sync"

	"github.com/go-zookeeper/zk"
)

// watch returns a channel that is closed when the node changes or goes, or the session ends.
func (c *client) watch(ctx context.Context, node string) (<-chan zk.Event, error) {
	if changed := c.spareWatches.find(node); changed != nil {
		return changed, nil
	}
	// GetW, unlike ExistsW, leaves no watch on a node that has already gone.
	return c.call(ctx, func() (<-chan zk.Event, error) {
		_, _, changed, err := c.conn.GetW(node)
		return changed, err
	})
}

// spareWatches are those whose waiters gave up. A watch cannot be removed, so without
// them a standby that keeps trying for a lock held for months would grow with each try.
type spareWatches struct {
	mu     sync.Mutex
	byNode map[string]<-chan zk.Event
}

func (w *spareWatches) keep(node string, changed <-chan zk.Event) {
	if fired(changed) {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byNode == nil {
		w.byNode = map[string]<-chan zk.Event{}
	}
	maps.DeleteFunc(w.byNode, func(_ string, old <-chan zk.Event) bool { return fired(old) })
	w.byNode[node] = changed
}

func (w *spareWatches) find(node string) <-chan zk.Event {
	w.mu.Lock()
	defer w.mu.Unlock()
	if changed := w.byNode[node]; !fired(changed) {
		return changed
	}
	return nil
}

func fired(changed <-chan zk.Event) bool {
	select {
	case <-changed:
		return true
	default:
		return false
	}
}
