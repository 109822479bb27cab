package labs

import (
	"strconv"

	"github.com/seckill/seckill/labs/stage"
)

func splitStock() stage.Lab {
	return stage.Lab{
		Name:  "split-stock",
		Title: "Stock in Redis and orders in SQL, with a crash in between",
		Story: `One unit is left. Under a sound lock, A takes it from the stock, and crashes before it has
			written the order. Once A's lease is over, B comes to buy.`,
		Rule: "every unit is either in stock or in an order.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "the stock is a Redis counter", Play: stockInRedis},
			{Kind: stage.Cure, Title: "the stock and the order change in one transaction", Play: stockInTheDatabase},
		},
		Moral: `A lock keeps others out, but undoes nothing. Only a transaction makes two writes happen together
			or not at all, and it cannot span two stores. Here a unit vanished; writing the order first would oversell instead. That is why
			the shop keeps its stock beside its orders.`,
	}
}

func stockInRedis(s *stage.Stage) stage.Finding {
	db, redis := openShop(s, 0), s.Redis()
	readStock := func(who string) int {
		stock, err := strconv.Atoi(redis.Do(who, "GET", "stock"))
		s.Must(err)
		return stock
	}
	redis.Do(stage.Director, "SET", "stock", 1)
	return crashMidSale(db, redis, readStock, func(who string) { redis.Do(who, "DECR", "stock") }, db.addOrder)
}

func stockInTheDatabase(s *stage.Stage) stage.Finding {
	db, redis := openShop(s, 1), s.Redis()
	takeUnit := func(who string) {
		db.Exec(who, "BEGIN")
		db.Exec(who, "UPDATE product SET stock = stock - 1")
	}
	writeOrder := func(who string) {
		db.addOrder(who)
		db.Exec(who, "COMMIT")
	}
	return crashMidSale(db, redis, db.readStock, takeUnit, writeOrder)
}

func crashMidSale(db shop, redis *stage.Redis, readStock func(who string) int, takeUnit, writeOrder func(who string)) stage.Finding {
	if lock(redis, A, "lock") && readStock(A) > 0 {
		takeUnit(A)
	}
	db.Crash(A)
	redis.RunOut("lock")

	if lock(redis, B, "lock") && readStock(B) > 0 {
		takeUnit(B)
		writeOrder(B)
	} else {
		db.stage.Say(B, "answers: sold out")
	}
	unlock(redis, B, "lock")

	left, sold := readStock(stage.Director), db.countOrders(stage.Director)
	return stage.Holds(left+sold == 1, "of 1 unit, %d in stock and %d sold", left, sold)
}
