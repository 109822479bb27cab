package etcdlock

import (
	"context"
	"maps"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// A lease is one of etcd's, which lasts at least until confirmed plus ttl.
type lease struct {
	id        clientv3.LeaseID
	ttl       time.Duration
	confirmed time.Time
}

func (l lease) renewalDue() time.Time { return l.confirmed.Add(l.ttl / 3) }

// leases lets the claims that begin within a third of a lease share it, which saves
// each a round trip. Claims renew it themselves, so one that nobody uses just expires.
type leases struct {
	guard     chan struct{} // a mutex whose wait a context can end
	bySeconds map[int64]lease
}

func newLeases() leases {
	return leases{guard: make(chan struct{}, 1), bySeconds: map[int64]lease{}}
}

// get returns a young lease of at least the wanted length, other than the one that is known to be gone.
func (l leases) get(ctx context.Context, client *clientv3.Client, wanted time.Duration, gone clientv3.LeaseID) (lease, error) {
	select {
	case l.guard <- struct{}{}:
		defer func() { <-l.guard }()
	case <-ctx.Done():
		return lease{}, ctx.Err()
	}
	now, seconds := time.Now(), int64((wanted+time.Second-1)/time.Second)
	if young, ok := l.bySeconds[seconds]; ok && young.id != gone && now.Before(young.renewalDue()) {
		return young, nil
	}
	maps.DeleteFunc(l.bySeconds, func(_ int64, old lease) bool { return now.After(old.renewalDue()) })
	granted, err := client.Grant(ctx, seconds)
	if err != nil {
		return lease{}, err
	}
	l.bySeconds[seconds] = lease{id: granted.ID, ttl: time.Duration(granted.TTL) * time.Second, confirmed: now}
	return l.bySeconds[seconds], nil
}
