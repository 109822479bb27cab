package labs

import "github.com/seckill/seckill/labs/stage"

func doubleClick() stage.Lab {
	return stage.Lab{
		Name:  "double-click",
		Title: "Check-then-insert lets a double click order twice",
		Story: `Each buyer may order one phone. Alice clicks twice, and the two requests reach two instances.
			The second arrives just after the first has checked that she has no order.`,
		Rule: "Alice gets one order.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "check, then insert", Play: clickWithCheck},
			{Kind: stage.Cure, Title: "a lock on buyer and product", Play: clickWithLock},
			{Kind: stage.Cure, Title: "a unique key on buyer and product", Play: clickWithUniqueKey},
		},
		Moral: `A transaction alone would not have helped, since a plain read locks nothing. The named lock holds up
			no other buyer, and can guard any rule. Where a unique key can state the rule, prefer it: it holds even
			when a lease is lost. The shop uses one for each Idempotency-Key.`,
	}
}

const ordersTable = "CREATE TABLE orders (buyer VARCHAR(20), item VARCHAR(20))"

func checkThenInsert(db *stage.Database) stage.Attempt {
	return func(who string, meanwhile func()) bool {
		ordered := db.Number(who, "SELECT COUNT(*) FROM orders WHERE buyer = 'alice' AND item = 'phone'")
		meanwhile()
		if ordered == 0 {
			db.Exec(who, "INSERT INTO orders VALUES ('alice', 'phone')")
		}
		return true
	}
}

func clickWithCheck(s *stage.Stage) stage.Finding {
	db := s.Database(ordersTable)
	return clickTwice(s, db, checkThenInsert(db))
}

func clickWithLock(s *stage.Stage) stage.Finding {
	db, redis := s.Database(ordersTable), s.Redis()
	return clickTwice(s, db, func(who string, meanwhile func()) bool {
		if !lock(redis, who, "lock:alice:phone") {
			return false
		}
		defer unlock(redis, who, "lock:alice:phone")
		return checkThenInsert(db)(who, meanwhile)
	})
}

func clickWithUniqueKey(s *stage.Stage) stage.Finding {
	db := s.Database(ordersTable)
	db.Exec(stage.Director, "CREATE UNIQUE INDEX one_each ON orders (buyer, item)")
	return clickTwice(s, db, checkThenInsert(db))
}

func clickTwice(s *stage.Stage, db *stage.Database, click stage.Attempt) stage.Finding {
	s.Interleave("click-1", "click-2", click)
	orders := db.Number(stage.Director, "SELECT COUNT(*) FROM orders")
	return stage.Holds(orders == 1, "Alice ordered %d with two clicks", orders)
}
