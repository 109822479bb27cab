package labs

import (
	"sync"

	"github.com/seckill/seckill/labs/stage"
)

func race() stage.Lab {
	return stage.Lab{
		Name:  "race",
		Title: "Read, check and write, with no lock or a local one",
		Story: `One unit is left. Requests A and B each read the stock, check it, and write it back
			less one. B arrives just after A has read.`,
		Rule: "one unit makes one order.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "no lock", Play: raceWithNoLock},
			{Kind: stage.HalfACure, Title: "a mutex, while one instance serves both", Play: raceWithMutexes(1, 1)},
			{Kind: stage.Mistake, Title: "the same mutex, once there are two instances", Play: raceWithMutexes(1, 2)},
			{Kind: stage.Cure, Title: "a lock that both instances can see", Play: raceWithRedis},
		},
		Moral: `The stock never went below zero, so nothing looked wrong: one write simply replaced the
			other. A lock must cover the read as well as the write, and must live where every writer
			sees it. "seckill prove --lock local" runs this race between real processes.`,
	}
}

func buy(db shop, who string, meanwhile func()) {
	stock := db.readStock(who)
	meanwhile()
	db.sell(who, stock)
}

func raceWithNoLock(s *stage.Stage) stage.Finding {
	db := openShop(s, 1)
	s.Interleave(A, B, func(who string, meanwhile func()) bool {
		buy(db, who, meanwhile)
		return true
	})
	return db.soldExactlyTheStock()
}

func raceWithMutexes(instanceOfA, instanceOfB int) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		db := openShop(s, 1)
		mutexes := map[int]*sync.Mutex{1: {}, 2: {}} // each instance has its own memory
		s.Interleave(A, B, func(who string, meanwhile func()) bool {
			instance := map[string]int{A: instanceOfA, B: instanceOfB}[who]
			if !mutexes[instance].TryLock() {
				s.Say(who, "finds the mutex of instance %d locked", instance)
				return false
			}
			s.Say(who, "locks the mutex of instance %d", instance)
			buy(db, who, meanwhile)
			mutexes[instance].Unlock()
			s.Say(who, "unlocks it")
			return true
		})
		return db.soldExactlyTheStock()
	}
}

func raceWithRedis(s *stage.Stage) stage.Finding {
	db, redis := openShop(s, 1), s.Redis()
	s.Interleave(A, B, func(who string, meanwhile func()) bool {
		if !lock(redis, who, "lock") {
			return false
		}
		buy(db, who, meanwhile)
		unlock(redis, who, "lock")
		return true
	})
	return db.soldExactlyTheStock()
}
