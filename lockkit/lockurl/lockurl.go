// Package lockurl makes a lockkit.Locker for any back end from a URL:
//
//	redis://user:password@host:6379/0           (rediss:// for TLS, here and below)
//	redis+sentinel://h1:26379,h2:26379/primary-name
//	redis+cluster://h1:6379,h2:6379
//	redlock://h1:6379,h2:6379,h3:6379
//	zk://h1:2181,h2:2181/root
//	etcd://h1:2379,h2:2379
//	mysql://user:password@host:3306/database?mode=table
//	local
//
// With ?namespace=NAME, a URL's locks are apart from those of other namespaces.
//
// It links every back end's client. To link only one, use that back end's package with lockkit.New.
package lockurl

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/memlock"
)

// probeTimeout bounds Open's wait for a store that does not answer.
const probeTimeout = 5 * time.Second

// Open is New followed by a Ping: it fails with lockkit.ErrUnavailable if the store cannot grant locks now.
func Open(ctx context.Context, url string, options ...lockkit.Option) (*lockkit.Locker, error) {
	locker, err := New(url, options...)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	if err := locker.Ping(ctx); err != nil {
		_ = locker.Close() // the probe's error says more
		return nil, err
	}
	return locker, nil
}

// New returns a Locker that connects when it is first used, so that a service can
// start while its store is down. Closing the Locker closes its connections.
// A bad URL fails with lockkit.ErrInvalid, and no error quotes a password.
func New(url string, options ...lockkit.Option) (*lockkit.Locker, error) {
	lease, err := lockkit.LeaseOf(options...)
	if err != nil {
		return nil, err
	}
	store, err := Driver(url, lease)
	if err != nil {
		return nil, err
	}
	return lockkit.New(store, options...), nil
}

// Driver returns the driver that New would use. Back ends with sessions ask for lease as their timeout.
func Driver(url string, lease time.Duration) (driver.Driver, error) {
	if strings.EqualFold(strings.TrimSpace(url), "local") {
		return memlock.New(), nil
	}
	store, err := connect(url, lease)
	if err != nil {
		return nil, fmt.Errorf("%w: lock URL: %w", lockkit.ErrInvalid, err)
	}
	return store, nil
}

func connect(url string, lease time.Duration) (driver.Driver, error) {
	target, err := parse(url, lease)
	if err != nil {
		return nil, err
	}
	namespace, err := target.takeNamespace()
	if err != nil {
		return nil, err
	}
	store, err := openBackEnd(target)
	if err != nil || namespace == "" {
		return store, err
	}
	return namespaced{store, namespace}, nil
}

func openBackEnd(target target) (driver.Driver, error) {
	switch target.Scheme {
	case "redis", "rediss":
		return openRedis(target, redisServer)
	case "redis+sentinel", "rediss+sentinel":
		return openRedis(target, redisSentinel)
	case "redis+cluster", "rediss+cluster":
		return openRedis(target, redisCluster)
	case "redlock":
		return openRedis(target, redlock)
	case "zk":
		return openZooKeeper(target)
	case "etcd":
		return openEtcd(target)
	case "mysql":
		return openMySQL(target)
	default:
		return nil, fmt.Errorf("unknown scheme %q: %s", target.Scheme, schemeHint)
	}
}
