package main

import (
	"context"
	"time"

	"github.com/seckill/seckill/bench/compare"
)

// setup is where and how hard a load is run.
type setup struct {
	instances   int
	connections int
	delay       time.Duration // added to each round trip to the database and to Redis
	zooKeeper   bool          // as the lock store
	embedded    bool          // SQLite and miniredis
	manyQueries bool          // a rival does better with many queries in flight
}

// bestPool is the database connections for each instance of a rival. More only queue for a hot row.
func (s setup) bestPool() int {
	if s.manyQueries {
		return 96 / s.instances
	}
	return 24 / s.instances
}

// entrant is a contender before it has a load: ours, or one of the rivals.
type entrant struct {
	name     string
	rival    design // empty for ours
	embedded bool
}

func (b *bench) rows() []compare.Row {
	var (
		ours     = entrant{name: "seckill"}
		embedded = entrant{name: "seckill on SQLite and miniredis", embedded: true}
		redsync  = entrant{name: "lock for each request, redsync", rival: redsyncLock}
		zkLock   = entrant{name: "lock for each request, zk.Lock", rival: zooKeeperLock}
		gorm     = entrant{name: "conditional UPDATE, gorm", rival: gormUpdate}
		raw      = entrant{name: "conditional UPDATE, one round trip", rival: rawUpdate}
		lua      = entrant{name: "Lua decrement, then INSERT", rival: luaDecrement}
		empty    = entrant{name: "empty gin handler", rival: emptyHandler}
		rowLocks = entrant{name: "SELECT FOR UPDATE", rival: selectForUpdate}

		usual   = setup{instances: 3, connections: 256}
		spread  = setup{instances: 3, connections: 256, manyQueries: true}
		distant = setup{instances: 3, connections: 256, manyQueries: true, delay: time.Millisecond}
		hot     = sale{products: 1}
	)
	return []compare.Row{
		b.row("One hot product", hot, usual, ours, redsync, gorm, raw, lua),
		b.row("One hot product, on ZooKeeper", hot, setup{instances: 3, connections: 256, zooKeeper: true}, ours, zkLock),
		b.row("1,000 products", sale{products: 1000}, spread, ours, gorm, raw),
		b.row("After the sell-out", sale{products: 1, soldOut: true}, usual, ours, empty),
		b.row("One request at a time", hot, setup{instances: 3, connections: 1}, ours, redsync),
		b.row("Transfers from one account", transfers{fromOne: true}, usual, ours, rowLocks),
		b.row("Transfers from 1,000 accounts to one", transfers{}, usual, ours, rowLocks),

		b.row("Wide: 1,000 products of skewed popularity", sale{products: 1000, skewed: true}, spread, ours, raw, lua),
		b.row("Wide: one hot product, one instance", hot, setup{instances: 1, connections: 256}, ours, lua),
		b.row("Wide: one hot product, eight instances", hot, setup{instances: 8, connections: 256}, ours, lua),
		b.row("Wide: one hot product, 1 ms of network", hot, distant, ours, lua),
		b.row("Wide: buying with a key", sale{products: 1, keyed: true}, usual, ours, embedded),
		b.row("Wide: paying", orderAction("pay"), usual, ours, embedded),
		b.row("Wide: cancelling", orderAction("cancel"), usual, ours, embedded),
		b.row("Wide: getting a product", reading{path: "/v1/products/p0", inventory: true}, usual, ours, embedded),
		b.row("Wide: listing 100 of 40,000 orders", reading{path: "/v1/orders?product_id=p0"}, setup{instances: 3, connections: 16}, ours, embedded),
		b.row("Wide: expiring 100,000 orders at once", expiry{}, usual, ours, embedded),
	}
}

func (b *bench) row(title string, l load, where setup, entrants ...entrant) compare.Row {
	row := compare.Row{Title: title}
	for _, e := range entrants {
		where := where
		where.embedded = e.embedded
		row.Contenders = append(row.Contenders, compare.Contender{Name: e.name, Run: func(ctx context.Context) (compare.Sample, error) {
			return b.run(ctx, l, where, e.rival)
		}})
	}
	return row
}
