package labs

import (
	"github.com/go-zookeeper/zk"

	"github.com/seckill/seckill/labs/stage"
)

func failover() stage.Lab {
	return stage.Lab{
		Name:  "failover",
		Title: "A Redis failover forgets the lock",
		Needs: "Redis and ZooKeeper",
		Story: `A takes a lock. The server that granted it dies, and B asks whichever takes its place.
			A Redis primary answers first and copies to its replicas afterwards. WAIT 1 1000 waits
			up to 1,000 ms for one replica to catch up, and returns how many have.`,
		Rule: "only one of A and B believes that it holds the lock.",
		Acts: []stage.Act{
			{Kind: stage.Mistake, Title: "a primary with replicas", Play: promote(lockOnPrimary, bothBehind)},
			{Kind: stage.HalfACure, Title: "WAIT until a replica acknowledges the lock", Play: promote(lockAndWait(1000), bothBehind)},
			{Kind: stage.Mistake, Title: "one acknowledges, and the other is promoted", Play: promote(lockAndWait(30_000), secondBehind)},
			{Kind: stage.Cure, Title: "Redlock: a majority of independent servers", Play: redlock},
			{Kind: stage.Cure, Title: "ZooKeeper: a majority has each write, and elects the leader", Play: killLeader},
		},
		Moral: `WAIT narrows the window but does not choose who is promoted. Two majorities always share a
			server, which is what Redlock and ZooKeeper rely on. Redlock still fails if that one server comes back
			empty within the lease, and neither stops a frozen holder. So keep the fence of frozen-holder.`,
	}
}

func lockOnPrimary(primary *stage.Redis) bool { return lock(primary, A, "lock") }

func lockAndWait(millis int) func(*stage.Redis) bool {
	return func(primary *stage.Redis) bool {
		return lock(primary, A, "lock") && primary.Do(A, "WAIT", 1, millis) != "0"
	}
}

func bothBehind(first, second *stage.Redis) { first.FallBehind(); second.FallBehind() }
func secondBehind(_, second *stage.Redis)   { second.FallBehind() }

func promote(lockA func(*stage.Redis) bool, fault func(first, second *stage.Redis)) func(*stage.Stage) stage.Finding {
	return func(s *stage.Stage) stage.Finding {
		primary := s.RealRedis("primary")
		first, second := primary.AddReplica("replica-1"), primary.AddReplica("replica-2")
		fault(first, second)
		a := believes(s, A, lockA(primary))
		primary.Kill()
		second.Do(stage.Director, "REPLICAOF", "NO", "ONE") // what Sentinel sends to promote one
		return oneHolder(a, believes(s, B, lock(second, B, "lock")))
	}
}

func redlock(s *stage.Stage) stage.Finding {
	nodes := []*stage.Redis{s.RealRedis("node-1"), s.RealRedis("node-2"), s.RealRedis("node-3")}
	majority := func(who string) bool {
		granted := 0
		for _, node := range nodes {
			if lock(node, who, "lock") {
				granted++
			}
		}
		return granted > len(nodes)/2 // a real one also deducts the time this took, and releases after a failure
	}
	a := believes(s, A, majority(A))
	nodes[0].RestartEmpty()
	return oneHolder(a, believes(s, B, majority(B)))
}

func killLeader(s *stage.Stage) stage.Finding {
	ensemble := s.Ensemble()
	a := believes(s, A, ensemble.Create(A, "/lock", zk.FlagEphemeral) != "")
	ensemble.KillLeader()
	return oneHolder(a, believes(s, B, ensemble.Create(B, "/lock", zk.FlagEphemeral) != ""))
}

func believes(s *stage.Stage, who string, holds bool) bool {
	s.Say(who, "%s", map[bool]string{true: "holds the lock, and starts work", false: "has no lock, and stays out"}[holds])
	return holds
}

func oneHolder(a, b bool) stage.Finding {
	switch {
	case a && b:
		return stage.Holds(false, "A and B are both inside")
	case a:
		return stage.Holds(true, "only A is inside")
	case b:
		return stage.Holds(true, "only B is inside")
	}
	return stage.Holds(false, "nobody got the lock")
}
