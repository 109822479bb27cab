package labs

import (
	"time"

	"github.com/seckill/seckill/labs/stage"
)

func lockRow() stage.Lab {
	return stage.Lab{
		Name:  "lock-row",
		Title: "A lock row whose holder crashed",
		Story: `A table with a primary key makes a lock: whoever inserts the row holds it, and deletes it to
			unlock. A inserts the row and crashes. B tries two seconds later.`,
		Rule: "a dead holder does not keep the lock.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "the row is the lock", Play: crashWithRow(insertRow)},
			{Kind: stage.Cure, Title: "the row has an expiry, here of one second", Play: crashWithRow(insertRowWithExpiry)},
		},
		Moral: `A committed row outlives its connection. Judge the expiry by the database's clock, since the
			clients' clocks differ. It is now a lease like Redis's, and needs the same care: an unlock that checks the
			owner, a watchdog and a fence. lockkit's mysql:// back end is such a table.`,
	}
}

func insertRow(db *stage.Database, who string) bool {
	return db.Exec(who, "INSERT INTO locks VALUES ('phone', ?, NULL)", who)
}

func insertRowWithExpiry(db *stage.Database, who string) bool {
	db.Exec(who, "DELETE FROM locks WHERE name = 'phone' AND expires < "+db.Now)
	return db.Exec(who, "INSERT INTO locks VALUES ('phone', ?, "+db.Now+" + 1)", who)
}

func crashWithRow(take func(db *stage.Database, who string) bool) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		db := s.Database("CREATE TABLE locks (name VARCHAR(20) PRIMARY KEY, owner VARCHAR(20), expires BIGINT)")
		take(db, A)
		db.Crash(A)
		s.Sleep(2100 * time.Millisecond)
		if take(db, B) {
			return stage.Holds(true, "B has the lock")
		}
		return stage.Holds(false, "B is locked out until someone deletes the row by hand")
	}
}
