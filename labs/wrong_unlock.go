package labs

import "github.com/seckill/seckill/labs/stage"

func wrongUnlock() stage.Lab {
	return stage.Lab{
		Name:  "wrong-unlock",
		Title: "GET then DEL removes someone else's lock",
		Story: `A has finished its work and wants to unlock. It pauses just before the command that
			deletes. Its lease runs out, and B takes the lock. Later C wants it too.`,
		Rule: "while B holds the lock, nobody else gets it.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "check the owner, then delete", Play: unlockLate(getThenDelete)},
			{Kind: stage.Cure, Title: "compare and delete in one Lua script", Play: unlockLate(compareAndDelete)},
		},
		Moral: `A's check was true when it was made, and false when A acted on it. Redis runs a script
			with nothing in between, so there the check still holds at the delete. The value must be unique to
			each acquisition; a real lock uses a random one, not a name.`,
	}
}

func getThenDelete(redis *stage.Redis, pause func()) {
	if redis.Do(A, "GET", "lock") == A {
		pause()
		redis.Do(A, "DEL", "lock")
	}
}

func compareAndDelete(redis *stage.Redis, pause func()) {
	pause()
	unlock(redis, A, "lock") // the script is in props.go
}

func unlockLate(release func(redis *stage.Redis, pause func())) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		redis := s.Redis()
		lock(redis, A, "lock")
		release(redis, func() {
			s.Say(A, "pauses: garbage collection, or a slow network")
			redis.RunOut("lock")
			lock(redis, B, "lock")
			s.Say(A, "goes on")
		})
		if lock(redis, "C", "lock") {
			return stage.Holds(false, "A deleted B's lock, and now B and C are both inside")
		}
		return stage.Holds(true, "A's late unlock did nothing, and C has to wait for B")
	}
}
