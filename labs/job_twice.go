package labs

import "github.com/seckill/seckill/labs/stage"

func jobTwice() stage.Lab {
	return stage.Lab{
		Name:  "job-twice",
		Title: "A scheduled job unlocks early and runs twice in a tick",
		Story: `Every instance schedules a report for 09:00 and 09:05, and a lock is meant to let only one
			write it. But the report is quick, and B's timer fires a moment after A's.`,
		Rule: "each tick makes one report.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "whoever gets the lock runs the job", Play: schedule(report)},
			{Kind: stage.Cure, Title: "record the tick together with its work", Play: schedule(reportOncePerTick)},
		},
		Moral: `The lock did its job: the two runs never overlapped. But "one at a time" is not "once", which takes
			a memory of what was done. Holding the lock for longer only guesses at how late a timer can be.
			lockkit's OncePerTick keeps the last tick in the lock store; the shop keeps it in the database, as here.`,
	}
}

func report(db *stage.Database, who, tick string) {
	db.Exec(who, "INSERT INTO reports VALUES (?)", tick)
}

func reportOncePerTick(db *stage.Database, who, tick string) {
	db.Exec(who, "BEGIN")
	if db.Exec(who, "UPDATE job SET done = ? WHERE done < ?", tick, tick) {
		report(db, who, tick)
	}
	db.Exec(who, "COMMIT")
}

func schedule(job func(db *stage.Database, who, tick string)) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		redis, db := s.Redis(), s.Database(
			"CREATE TABLE reports (tick CHAR(5))",
			"CREATE TABLE job (done CHAR(5))",
			"INSERT INTO job VALUES ('08:55')",
		)
		ticks := []string{"09:00", "09:05"}
		for _, tick := range ticks {
			for _, who := range []string{A, B} {
				s.Say(who, "its timer fires for %s", tick)
				if lock(redis, who, "lock:report") {
					job(db, who, tick)
					unlock(redis, who, "lock:report")
				}
			}
		}
		row := db.Query(stage.Director, "SELECT COUNT(*), COUNT(DISTINCT tick) FROM reports")
		reports, covered := row[0], row[1]
		return stage.Holds(reports == len(ticks) && covered == len(ticks), "%d reports for %d ticks", reports, covered)
	}
}
