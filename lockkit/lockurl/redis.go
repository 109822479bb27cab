package lockurl

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/redislock"
)

// A redisTarget has had lockkit's own parameters taken out. The rest are go-redis's.
type redisTarget struct {
	target
	query   url.Values
	tls     *tls.Config
	options []redislock.Option
}

func openRedis(t target, topology func(redisTarget) (driver.Driver, error)) (driver.Driver, error) {
	r := redisTarget{target: t, query: t.Query(), options: []redislock.Option{redislock.OwnClients()}}
	var err error
	if r.tls, err = takeTLS(r.query, strings.HasPrefix(t.Scheme, "rediss")); err != nil {
		return nil, err
	}
	if r.query.Has("replicas") {
		replicas, err := strconv.ParseUint(take(r.query, "replicas"), 10, 8)
		if err != nil {
			return nil, errors.New("replicas is the number of replicas that must acknowledge a grant, from 0 to 255")
		}
		r.options = append(r.options, redislock.WithReplicas(int(replicas)))
	}
	if r.query.Has("skip_verify") {
		return nil, errors.New("skip_verify is not supported: name the server's authority with tls_ca=FILE")
	}
	return topology(r)
}

// clientOptions returns the options for one server, whose path is empty or a database number.
func (r redisTarget) clientOptions(address, path string) (*redis.Options, error) {
	single := url.URL{Scheme: "redis", User: r.User, Host: address, Path: path, RawQuery: r.query.Encode()}
	options, err := redis.ParseURL(single.String())
	if err != nil {
		return nil, err
	}
	// redis://secret@host is how redis-cli takes a password without a user.
	if _, hasPassword := r.User.Password(); !hasPassword {
		options.Username, options.Password = "", r.User.Username()
	}
	options.TLSConfig = r.tls
	// Lockkit does its own retrying, and has to notice an outage quickly.
	options.DialerRetries, options.MaxRetries, options.ContextTimeoutEnabled = 1, cmp.Or(options.MaxRetries, -1), true
	options.Protocol = cmp.Or(options.Protocol, 2) // RESP3 costs a system call a command, to look for pushes
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return options, nil
}

// universalOptions is clientOptions for a Sentinel group or a Cluster.
func (r redisTarget) universalOptions(defaultPort, path string) (*redis.UniversalOptions, error) {
	addresses := r.addresses(defaultPort)
	o, err := r.clientOptions(addresses[0], path)
	if err != nil {
		return nil, err
	}
	return &redis.UniversalOptions{
		Addrs: addresses, DB: o.DB, Username: o.Username, Password: o.Password, TLSConfig: o.TLSConfig,
		ClientName: o.ClientName, Protocol: o.Protocol, MaintNotificationsConfig: o.MaintNotificationsConfig,
		DialerRetries: o.DialerRetries, MaxRetries: o.MaxRetries, ContextTimeoutEnabled: o.ContextTimeoutEnabled,
		DialTimeout: o.DialTimeout, ReadTimeout: o.ReadTimeout, WriteTimeout: o.WriteTimeout,
		PoolSize: o.PoolSize, PoolTimeout: o.PoolTimeout, MinIdleConns: o.MinIdleConns, MaxIdleConns: o.MaxIdleConns,
		MaxActiveConns: o.MaxActiveConns, ConnMaxIdleTime: o.ConnMaxIdleTime, ConnMaxLifetime: o.ConnMaxLifetime,
	}, nil
}

func redisServer(r redisTarget) (driver.Driver, error) {
	if len(r.hosts) > 1 {
		return nil, errors.New("redis:// takes one host; for several, use redis+sentinel://, redis+cluster:// or redlock://")
	}
	options, err := r.clientOptions(r.addresses("6379")[0], r.Path)
	if err != nil {
		return nil, err
	}
	return redislock.New(redis.NewClient(options), r.options...), nil
}

func redisSentinel(r redisTarget) (driver.Driver, error) {
	name, database := cmp.Or(take(r.query, "master_name"), take(r.query, "master")), r.Path
	if name == "" {
		name, database, _ = strings.Cut(strings.TrimPrefix(r.Path, "/"), "/")
	}
	if name == "" {
		return nil, errors.New("the primary's name is missing: redis+sentinel://host:26379/NAME")
	}
	user, password := take(r.query, "sentinel_username"), take(r.query, "sentinel_password")
	options, err := r.universalOptions("26379", database)
	if err != nil {
		return nil, err
	}
	options.MasterName, options.SentinelUsername, options.SentinelPassword = name, user, password
	return redislock.New(redis.NewFailoverClient(options.Failover()), r.options...), nil
}

func redisCluster(r redisTarget) (driver.Driver, error) {
	options, err := r.universalOptions("6379", r.Path)
	if err != nil {
		return nil, err
	}
	if options.DB != 0 {
		return nil, errors.New("a Redis Cluster has only database 0")
	}
	return redislock.New(redis.NewClusterClient(options.Cluster()), r.options...), nil
}

func redlock(r redisTarget) (driver.Driver, error) {
	addresses := r.addresses("6379")
	if len(addresses) < 3 {
		return nil, errors.New("redlock:// needs at least three independent servers; for one, use redis://")
	}
	nodes := make([]*redis.Options, len(addresses))
	for i, address := range addresses {
		if slices.Contains(addresses[:i], address) {
			return nil, fmt.Errorf("%s is listed twice, and would vote twice", address)
		}
		var err error
		if nodes[i], err = r.clientOptions(address, r.Path); err != nil {
			return nil, err
		}
	}
	clients := make([]*redis.Client, len(nodes))
	for i, options := range nodes {
		clients[i] = redis.NewClient(options)
	}
	return redislock.NewRedlock(clients, r.options...), nil
}
