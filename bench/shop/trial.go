package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/seckill/seckill/bench/compare"
	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox"
)

// load fills a trial's tables, starts its servers, measures them and checks what they stored.
type load interface {
	run(context.Context, *trial) (compare.Sample, error)
}

// trial is one run of one contender, on empty tables and fresh processes.
type trial struct {
	*bench
	setup
	rival design

	db             *database.DB
	cache          *redis.Client
	dbURL, lockURL string
	fleet          *fleet.Fleet // nil for a rival
	cleanUps       []func() error
}

func (b *bench) run(ctx context.Context, l load, where setup, rival design) (sample compare.Sample, err error) {
	t := &trial{bench: b, setup: where, rival: rival}
	defer func() {
		for _, cleanUp := range slices.Backward(t.cleanUps) {
			err = errors.Join(err, cleanUp())
		}
	}()
	for _, open := range []func(context.Context) error{t.openDatabase, t.openLockStore, t.addDelay} {
		if err := open(ctx); err != nil {
			return sample, err
		}
	}
	return l.run(ctx, t)
}

func (t *trial) later(cleanUp func() error) { t.cleanUps = append(t.cleanUps, cleanUp) }

func (t *trial) openDatabase(ctx context.Context) (err error) {
	t.dbURL = "sqlite:" + filepath.Join(t.dir, rand.Text())
	if !t.embedded {
		schema, err := sandbox.NewScratchSchema(ctx, t.mysql.URL)
		if err != nil {
			return err
		}
		t.later(func() error { return schema.Drop(context.WithoutCancel(ctx)) })
		t.dbURL = schema.URL
	}
	if t.db, err = database.Open(ctx, t.dbURL, database.Options{}); err != nil {
		return err
	}
	t.later(t.db.Close)
	return errors.Join(t.db.Migrate(ctx, database.Shop), t.db.Migrate(ctx, database.Payment))
}

func (t *trial) openLockStore(ctx context.Context) (err error) {
	t.cache = redis.NewClient(&redis.Options{Addr: t.redis.Addr})
	t.later(t.cache.Close)
	store := t.redis
	switch {
	case t.embedded:
		if store, err = sandbox.StartMiniredis(ctx); err != nil {
			return err
		}
		t.later(store.Close)
	case t.setup.zooKeeper:
		if t.bench.zooKeeper == nil {
			if t.bench.zooKeeper, err = sandbox.StartZooKeeper(ctx, sandbox.Options{}); err != nil {
				return err
			}
		}
		store = t.bench.zooKeeper
	}
	t.lockURL = store.URL
	return t.cache.FlushAll(ctx).Err()
}

func (t *trial) addDelay(context.Context) error {
	if t.delay == 0 {
		return nil
	}
	for address, url := range map[string]*string{t.mysql.Addr: &t.dbURL, t.redis.Addr: &t.lockURL} {
		proxy, err := faultproxy.New(address)
		if err != nil {
			return err
		}
		t.later(func() error { proxy.Close(); return nil })
		proxy.Delay(t.delay / 2)
		*url = strings.Replace(*url, address, proxy.Addr(), 1)
	}
	return nil
}

// start runs the contender's instances of a service, and of those that it needs, and returns their addresses.
func (t *trial) start(ctx context.Context, service fleet.Service, needs ...fleet.Service) ([]string, error) {
	if t.rival != "" {
		return t.startRivals(ctx)
	}
	config := fleet.Config{Binary: t.binary, Database: t.dbURL, Lock: t.lockURL, Secret: t.secret}
	counts := map[fleet.Service]*int{fleet.Order: &config.Orders, fleet.Inventory: &config.Inventories, fleet.Payment: &config.Payments}
	*counts[service] = t.instances
	for _, needed := range needs {
		*counts[needed] = 1
	}
	running, err := fleet.Start(ctx, config)
	if err != nil {
		return nil, err
	}
	t.later(running.Close)
	t.fleet = running
	var addresses []string
	for _, instance := range running.All()[:t.instances] {
		addresses = append(addresses, strings.TrimPrefix(instance.URL, "http://"))
	}
	return addresses, nil
}

func (t *trial) startRivals(ctx context.Context) ([]string, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	var addresses []string
	for range t.instances {
		process, err := sandbox.Start(sandbox.Command{
			Path: self, Args: []string{rivalCommand, string(t.rival), t.dbURL, t.lockURL, strconv.Itoa(cmp.Or(t.rivalPool, t.bestPool()))},
			Env: append(os.Environ(), "SECKILL_SECRET="+t.secret), Pipes: true,
		})
		if err != nil {
			return nil, err
		}
		t.later(func() error { process.Kill(); return nil })
		var address string
		if _, err := fmt.Fscanln(process.Stdout, &address); err != nil {
			return nil, fmt.Errorf("the rival did not start: %s", process.Log())
		}
		addresses = append(addresses, address)
	}
	return addresses, ctx.Err()
}

// expect checks an invariant, given as a query for one number.
func (t *trial) expect(ctx context.Context, want int, query string) error {
	var got int
	if err := t.db.SQL.QueryRowContext(ctx, query).Scan(&got); err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("%s gives %d, not %d", query, got, want)
	}
	return nil
}
