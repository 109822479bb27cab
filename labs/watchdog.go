package labs

import (
	"time"

	"github.com/seckill/seckill/labs/stage"
)

func watchdog() stage.Lab {
	return stage.Lab{
		Name:  "watchdog",
		Title: "The work outlasts the lease",
		Story: `A takes a lock for three seconds, and its work turns out to need longer. After each step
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

const shortLease = 3 * time.Second

// renew checks the owner for the same reason as unlock does. A real watchdog calls it from a goroutine of its own.
func renew(redis *stage.Redis) {
	redis.Eval("A's dog", stage.Script{Name: "renew", Lua: `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`}, "lock", A, shortLease.Milliseconds())
}

func workSlowly(everyThirdOfTheLease func(*stage.Redis)) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		const steps, stepTime = 4, shortLease/3 + 10*time.Millisecond
		redis, began := s.Redis(), time.Now()
		redis.Do(A, "SET", "lock", A, "NX", "PX", shortLease.Milliseconds())
		for step := 1; step <= steps; step++ {
			s.Say(A, "works on step %d of %d", step, steps)
			s.Sleep(stepTime)
			everyThirdOfTheLease(redis)
			bIsIn := lock(redis, B, "lock")
			if late := time.Since(began) - time.Duration(step)*stepTime; bIsIn && late > shortLease/2 {
				s.Say(stage.Director, "this machine stalled for %.1f s, which is frozen-holder's lesson: starting over", late.Seconds())
				return workSlowly(everyThirdOfTheLease)(s)
			}
			if bIsIn {
				return stage.Holds(false, "B is in, and A, at step %d of %d, has no idea", step, steps)
			}
		}
		unlock(redis, A, "lock")
		lock(redis, B, "lock")
		return stage.Holds(true, "B had to wait until A had finished")
	}
}
