package labs

import "github.com/seckill/seckill/labs/stage"

func earlyUnlock() stage.Lab {
	return stage.Lab{
		Name:  "early-unlock",
		Title: "Unlocking before the commit",
		Story: `One unit is left. A sells it in a transaction, under a sound lock. It then has two things
			left to do, to commit and to unlock, and B arrives between them.`,
		Rule: "one unit makes one order.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "unlock, then commit", Play: finishSale(unlockThenCommit)},
			{Kind: stage.Cure, Title: "commit, then unlock", Play: finishSale(commitThenUnlock)},
		},
		Moral: `Until it commits, nobody else sees A's write, so B read the old stock under a lock that it held
			by right. The usual cause is a lock taken inside a function that a framework wraps in a
			transaction. The order is: lock, begin, commit, unlock.`,
	}
}

func unlockThenCommit(db shop, redis *stage.Redis, meanwhile func()) {
	unlock(redis, A, "lock")
	meanwhile()
	db.Exec(A, "COMMIT")
}

func commitThenUnlock(db shop, redis *stage.Redis, meanwhile func()) {
	db.Exec(A, "COMMIT")
	meanwhile()
	unlock(redis, A, "lock")
}

func finishSale(finish func(db shop, redis *stage.Redis, meanwhile func())) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		db, redis := openShop(s, 1), s.Redis()
		var inside bool
		var stockB int
		lockAndReadB := func() {
			if inside = lock(redis, B, "lock"); inside {
				stockB = db.readStock(B)
			}
		}

		lock(redis, A, "lock")
		db.Exec(A, "BEGIN")
		db.sell(A, db.readStock(A))
		finish(db, redis, lockAndReadB)

		if !inside {
			lockAndReadB()
		}
		db.sell(B, stockB)
		unlock(redis, B, "lock")
		return db.soldExactlyTheStock()
	}
}
