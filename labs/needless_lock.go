package labs

import (
	"time"

	"github.com/seckill/seckill/labs/stage"
)

func needlessLock() stage.Lab {
	return stage.Lab{
		Name:  "needless-lock",
		Title: "Locking where none is needed",
		Story: `There is plenty of stock, and a sale only takes one from it. A stalls in the middle of its
			purchase, and B comes to buy. Then the same code is measured, with eight buyers at once.`,
		Rule: "the stock comes out right, and one buyer's stall holds up no other.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "a distributed lock around one decrement", Play: stallAndMeasure(withLock)},
			{Kind: stage.Cure, Title: "a conditional UPDATE", Play: stallAndMeasure(withCondition)},
			{Kind: stage.Cure, Title: "a version, and a retry", Play: stallAndMeasure(withVersion)},
		},
		Moral: `If one statement can state the rule, the database's own row lock is all that you need. A version
			suits any rule, but see what its retries cost on a row that everyone wants. A lock earns its keep when the
			decision takes several reads, or when, as in this shop, one hold commits many waiting requests together.`,
	}
}

func withLock(s *stage.Stage, db shop) stage.Attempt {
	redis := s.Redis()
	return func(who string, stall func()) bool {
		if !lock(redis, who, "lock") {
			return false
		}
		defer unlock(redis, who, "lock")
		stock := db.readStock(who)
		stall()
		return stock < 1 || db.Exec(who, "UPDATE product SET stock = ?", stock-1)
	}
}

func withCondition(_ *stage.Stage, db shop) stage.Attempt {
	return func(who string, stall func()) bool {
		stall()
		db.Exec(who, "UPDATE product SET stock = stock - 1 WHERE stock > 0") // no row means sold out
		return true
	}
}

func withVersion(_ *stage.Stage, db shop) stage.Attempt {
	return func(who string, stall func()) bool {
		row := db.Query(who, "SELECT stock, version FROM product")
		stock, version := row[0], row[1]
		stall()
		return stock < 1 || db.Exec(who, "UPDATE product SET stock = ?, version = ? WHERE version = ?", stock-1, version+1, version)
	}
}

func stallAndMeasure(technique func(*stage.Stage, shop) stage.Attempt) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		const buyers, each = 8, 50
		const sales = buyers * each
		db := openShop(s, 1000)
		attempt := technique(s, db)

		overtook := s.Interleave(A, B, attempt)
		took, commands := s.Crowd(buyers, func(who string) {
			for range each {
				for !attempt(who, func() {}) {
					s.Sleep(time.Millisecond)
				}
			}
		})
		s.Say(stage.Director, "measured %d sales: %.0f a second, and %.1f commands for each", sales, sales/took.Seconds(), float64(commands)/sales)

		if left, want := db.readStock(stage.Director), db.stock-2-sales; left != want {
			return stage.Holds(false, "the stock is %d and should be %d", left, want)
		}
		if overtook {
			return stage.Holds(true, "the stock is right, and B did not wait for A")
		}
		return stage.Holds(false, "the stock is right, but B had to wait for A")
	}
}
