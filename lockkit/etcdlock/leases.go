package etcdlock

import (
	"context"
	"maps"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/semaphore"
)

// A lease is one of etcd's, shared by the claims that began in the first third of
// its life. They renew it themselves, so one that nobody uses just expires.
type lease struct {
	id      clientv3.LeaseID
	ttl     time.Duration
	granted time.Time // when it was asked for

	guard   *semaphore.Weighted // a mutex whose wait a context can end
	renewed time.Time           // when the last answered renewal was sent
}

func (l *lease) young() bool { return time.Since(l.granted) < l.ttl/3 }

// keepAlive makes the lease last for its ttl from since. Claims that renew together share a request.
func (l *lease) keepAlive(ctx context.Context, client *clientv3.Client, since time.Time) error {
	if err := l.guard.Acquire(ctx, 1); err != nil {
		return err
	}
	defer l.guard.Release(1)
	if l.renewed.After(since) {
		return nil
	}
	sent := time.Now()
	if _, err := client.KeepAliveOnce(ctx, l.id); err != nil {
		return err
	}
	l.renewed = sent
	return nil
}

// leases are the young ones, which save a new claim a round trip.
type leases struct {
	guard     *semaphore.Weighted
	bySeconds map[int64]*lease
}

func newLeases() leases {
	return leases{guard: semaphore.NewWeighted(1), bySeconds: map[int64]*lease{}}
}

// get returns a young lease of at least the wanted length, other than one that is known to be gone.
func (l leases) get(ctx context.Context, client *clientv3.Client, wanted time.Duration, gone *lease) (*lease, error) {
	if err := l.guard.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer l.guard.Release(1)
	seconds := int64((wanted + time.Second - 1) / time.Second)
	if known := l.bySeconds[seconds]; known != nil && known != gone && known.young() {
		return known, nil
	}
	maps.DeleteFunc(l.bySeconds, func(_ int64, known *lease) bool { return !known.young() })
	sent := time.Now()
	reply, err := client.Grant(ctx, seconds)
	if err != nil {
		return nil, err
	}
	l.bySeconds[seconds] = &lease{id: reply.ID, ttl: time.Duration(reply.TTL) * time.Second, granted: sent, guard: semaphore.NewWeighted(1)}
	return l.bySeconds[seconds], nil
}
