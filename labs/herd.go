package labs

import (
	"github.com/go-zookeeper/zk"

	"github.com/seckill/seckill/labs/stage"
)

func herd() stage.Lab {
	return stage.Lab{
		Name:  "herd",
		Title: "Every ZooKeeper waiter watches the parent",
		Needs: "ZooKeeper",
		Story: `Five clients queue for a lock. Each creates a numbered node (-s) that ends with its session (-e),
			and the lowest number holds the lock. The others set a watch (-w), which wakes them once.
			Then each holder in turn deletes its node.`,
		Rule: "a release wakes one waiter.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "watch the parent", Play: queueUp(watchParent)},
			{Kind: stage.Cure, Title: "watch the node just ahead of your own", Play: queueUp(watchPredecessor)},
		},
		Moral: `Both locks exclude. But the first costs n(n-1)/2 wake-ups for n clients, each followed by a listing
			of the queue: for 1,000 clients that is 499,500 against 999. A waiter that wakes must still check that it
			is first, because the one ahead may have given up.`,
	}
}

func watchParent(z *stage.ZooKeeper, who, _ string) stage.Watch { return z.WatchChildren(who, "/lock") }

func watchPredecessor(z *stage.ZooKeeper, who, ahead string) stage.Watch {
	return z.WatchNode(who, ahead)
}

func queueUp(watch func(z *stage.ZooKeeper, who, ahead string) stage.Watch) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		z := s.ZooKeeper()
		clients := []string{A, B, "C", "D", "E"}
		nodes, watches := make([]string, len(clients)), make([]stage.Watch, len(clients))
		z.Create(stage.Director, "/lock", zk.FlagPersistent)
		for i, who := range clients {
			nodes[i] = z.Create(who, "/lock/", zk.FlagEphemeralSequential)
		}
		for i := 1; i < len(clients); i++ {
			watches[i] = watch(z, clients[i], nodes[i-1])
		}

		wakeUps, releases := 0, len(clients)-1
		for holder := range releases {
			z.Delete(clients[holder], nodes[holder])
			for i := holder + 1; i < len(clients); i++ {
				if !watches[i].Fired() {
					continue
				}
				wakeUps++
				if i == holder+1 {
					s.Say(clients[i], "wakes, and has the lock")
					continue
				}
				s.Say(clients[i], "wakes for nothing")
				watches[i] = watch(z, clients[i], nodes[i-1])
			}
		}
		return stage.Holds(wakeUps == releases, "%d wake-ups for %d releases", wakeUps, releases)
	}
}
