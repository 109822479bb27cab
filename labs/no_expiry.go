package labs

import (
	"time"

	"github.com/seckill/seckill/labs/stage"
)

func noExpiry() stage.Lab {
	return stage.Lab{
		Name:  "no-expiry",
		Title: "SETNX, a crash, and no EXPIRE",
		Story: `A takes a lock that is meant to last one second, and crashes right after its first
			command. B wants the lock. PTTL shows the milliseconds that a key has left: -1 means for ever.`,
		Rule: "a dead holder keeps the lock no longer than its lease.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "SETNX, to be followed by EXPIRE", Play: crashAfterSetNX},
			{Kind: stage.Cure, Title: "one command that sets both", Play: crashAfterSetNXPX},
		},
		Moral: `A process can die between any two commands, so what must happen together has to be one
			command. But now a lock can end while its holder lives: see wrong-unlock, watchdog and frozen-holder.`,
	}
}

func crashAfterSetNX(s *stage.Stage) stage.Finding {
	redis := s.Redis()
	redis.Do(A, "SETNX", "lock", A)
	s.Say(A, "crashes before it can send EXPIRE lock 1")
	return lockAfterTheCrash(s, redis)
}

func crashAfterSetNXPX(s *stage.Stage) stage.Finding {
	redis := s.Redis()
	redis.Do(A, "SET", "lock", A, "NX", "PX", 1000)
	s.Say(A, "crashes")
	return lockAfterTheCrash(s, redis)
}

func lockAfterTheCrash(s *stage.Stage, redis *stage.Redis) stage.Finding {
	redis.Do(B, "PTTL", "lock")
	s.Say(B, "waits for longer than the lease")
	s.Sleep(1200 * time.Millisecond)
	lock(redis, B, "lock")
	holder := redis.Do(stage.Director, "GET", "lock")
	return stage.Holds(holder == B, "A is dead, its second is over, and the lock belongs to %s", holder)
}
