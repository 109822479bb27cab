package labs

import "github.com/seckill/seckill/labs/stage"

func noIndex() stage.Lab {
	return stage.Lab{
		Name:  "no-index",
		Title: "FOR UPDATE on a column with no index",
		Needs: "MySQL",
		Story: `A table has a row for each lock, and SELECT ... FOR UPDATE holds one until the transaction
			ends. A locks the phone. B wants the laptop, and C the phone. NOWAIT makes them report a lock that
			they would otherwise wait for.`,
		Rule: "a lock on the phone locks the phone, and nothing else.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "no index on name", Play: lockRows("CREATE TABLE locks (id INT PRIMARY KEY, name VARCHAR(20))")},
			{Kind: stage.Cure, Title: "a unique index on name", Play: lockRows("CREATE TABLE locks (id INT PRIMARY KEY, name VARCHAR(20) UNIQUE)")},
		},
		Moral: `At its default isolation level, InnoDB locks every row that it examines, not only those that match.
			Without an index it examines them all, so every product shares one lock. The data stays right, which is
			why this shows only under load. A row lock needs no expiry for a crash: it ends with its connection.`,
	}
}

func lockRows(table string) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		db := s.MySQL(table, "INSERT INTO locks VALUES (1, 'laptop'), (2, 'phone'), (3, 'watch')")
		take := func(who, name string) bool {
			db.Exec(who, "BEGIN")
			return db.Exec(who, "SELECT id FROM locks WHERE name = ? FOR UPDATE NOWAIT", name)
		}
		take(A, "phone")
		laptopIsFree, phoneIsFree := take(B, "laptop"), take("C", "phone")
		word := map[bool]string{true: "free", false: "locked"}
		return stage.Holds(laptopIsFree && !phoneIsFree, "the phone was %s, and the laptop was %s", word[phoneIsFree], word[laptopIsFree])
	}
}
