package labs

import (
	"time"

	"github.com/seckill/seckill/labs/stage"
)

func watchdog() stage.Lab {
	return stage.Lab{
		Name:  "watchdog",
		Title: "The work outlasts the lease",
		Story: `A takes a lock for 2.7 seconds, and its work turns out to need longer. After each step
			of that work, B tries the lock.`,
		Rule: "while A works, B stays out.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "hope that the lease is long enough", Play: workSlowly(func(*stage.Redis) {})},
			{Kind: stage.Cure, Title: "a watchdog renews it every third of the lease", Play: workSlowly(renew)},
		},
		Moral: `No fixed lease is right: a long one makes everyone wait after a crash, and a short one ends in
			mid-work. A watchdog lets it be short, because it dies with its process. lockkit runs one for every
			lock. But it also freezes with its process: see frozen-holder.`,
	}
}

const shortLease = 2700 * time.Millisecond

// renew checks the owner for the same reason as unlock does. A real watchdog calls it from a goroutine of its own.
func renew(redis *stage.Redis) {
	redis.Eval("A's dog", stage.Script{Name: "renew", Lua: `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`}, "lock", A, shortLease.Milliseconds())
}

func workSlowly(everyThirdOfTheLease func(*stage.Redis)) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		const steps = 4
		redis := s.Redis()
		redis.Do(A, "SET", "lock", A, "NX", "PX", shortLease.Milliseconds())
		for step := 1; step <= steps; step++ {
			s.Say(A, "works on step %d of %d", step, steps)
			s.Sleep(shortLease/3 + 10*time.Millisecond)
			everyThirdOfTheLease(redis)
			if lock(redis, B, "lock") {
				return stage.Holds(false, "B is in, and A, at step %d of %d, has no idea", step, steps)
			}
		}
		unlock(redis, A, "lock")
		return stage.Holds(lock(redis, B, "lock"), "B had to wait until A had finished")
	}
}
