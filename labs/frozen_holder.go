package labs

import (
	"strconv"

	"github.com/seckill/seckill/labs/stage"
)

func frozenHolder() stage.Lab {
	return stage.Lab{
		Name:  "frozen-holder",
		Title: "A holder freezes, and wakes without its lock",
		Story: `One unit is left. A locks, reads the stock and freezes, watchdog and all. Its lease runs out,
			and B locks. A wakes, still sure that it holds the lock. Each grant comes with a token that is
			higher than the last, which the database can use to fence the old holder off.`,
		Rule: "one unit makes one order.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "trust the lock", Play: freeze(trustTheLock, B, A)},
			{Kind: stage.HalfACure, Title: "check the token at the write; A wakes after B has written", Play: freeze(tokenAtTheWrite, B, A)},
			{Kind: stage.Mistake, Title: "the same check; A wakes between B's read and B's write", Play: freeze(tokenAtTheWrite, A, B)},
			{Kind: stage.Cure, Title: "stamp the token on the row before reading", Play: freeze(tokenBeforeTheRead, A, B)},
			{Kind: stage.Cure, Title: "write only if the version is the one that was read", Play: freeze(versionFence, A, B)},
		},
		Moral: `No lock can stop a process that does not know it has lost it. Only the database can, and it has
			to protect the read as well as the write. A stamp lets the newest holder win. A version lets the
			first writer win, whoever holds the lock, and the loser reads again. The shop uses the version, which
			needs no extra write and nothing from the lock store. "seckill prove --fault pause" does this to a real process.`,
	}
}

// A purchase reads the stock under a lock's token, and returns the write that it decided on.
// To keep the timeline short, that write and the order are not in one transaction: see split-stock.
type purchase func(db shop, who string, token int) (write func() bool)

func trustTheLock(db shop, who string, _ int) func() bool {
	stock := db.readStock(who)
	return func() bool { return stock > 0 && db.Exec(who, "UPDATE product SET stock = ?", stock-1) }
}

func tokenAtTheWrite(db shop, who string, token int) func() bool {
	stock := db.readStock(who)
	return func() bool {
		return stock > 0 && db.Exec(who, "UPDATE product SET stock = ?, token = ? WHERE token <= ?", stock-1, token, token)
	}
}

func tokenBeforeTheRead(db shop, who string, token int) func() bool {
	db.Exec(who, "UPDATE product SET token = ? WHERE token < ?", token, token)
	stock := db.readStock(who)
	return func() bool {
		return stock > 0 && db.Exec(who, "UPDATE product SET stock = ? WHERE token = ?", stock-1, token)
	}
}

func versionFence(db shop, who string, _ int) func() bool {
	row := db.Query(who, "SELECT stock, version FROM product")
	stock, version := row[0], row[1]
	return func() bool {
		return stock > 0 && db.Exec(who, "UPDATE product SET stock = ?, version = ? WHERE version = ?", stock-1, version+1, version)
	}
}

// freeze has A read and then B read, and then has them write in the given order.
func freeze(read purchase, writeOrder ...string) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		db, redis := openShop(s, 1), s.Redis()
		writes := map[string]func() bool{}

		writes[A] = read(db, A, lockWithToken(s, redis, A))
		s.Say(A, "freezes")
		redis.RunOut("lock")
		writes[B] = read(db, B, lockWithToken(s, redis, B))

		for _, who := range writeOrder {
			if who == A {
				s.Say(A, "wakes")
			}
			if writes[who]() {
				db.addOrder(who)
			} else {
				s.Say(who, "is fenced off, and makes no order")
			}
		}
		return db.soldExactlyTheStock()
	}
}

func lockWithToken(s *stage.Stage, redis *stage.Redis, who string) int {
	token, err := strconv.Atoi(redis.Eval(who, stage.Script{Name: "lock-with-token", Lua: `
local granted = redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
return granted and redis.call('INCR', KEYS[1] .. ':token')`}, "lock", who, leaseMillis))
	s.Must(err)
	return token
}
