// Package locktest is the conformance suite for lockkit drivers. A driver's test
// is one call to Run, against a real server.
//
// The suite reaches the server through proxies of its own, which it breaks, and
// holds the driver to the driver.Guarantees that it declares. Its fault cases are
// failures that lock libraries have shipped.
package locktest

import (
	"cmp"
	"crypto/rand"
	"sync"
	"testing"
	"time"

	"github.com/seckill/seckill/lockkit/driver"
)

// A Backend is what the suite needs to know of a driver and its store.
type Backend struct {
	// Servers are the store's addresses, as host:port. Without any, the cases that break the network are left out.
	Servers []string
	// Open returns a new driver, as another process would have, that reaches each of Servers at the address
	// with the same index. A back end with sessions should ask for lease as their timeout. The suite closes it.
	Open func(t *testing.T, addresses []string, lease time.Duration) driver.Driver
	// Lease is the lease of the cases that wait for one to run out: 2 s by default.
	// The others use a minute, so that an expiry cannot hide a fault.
	Lease time.Duration
	// Leftovers counts what the store has for a name: it rises with each queued claim, and is zero for an idle name.
	Leftovers func(t *testing.T, name string) int
	// Evict removes a name's holder and waiters from the store behind their backs. Nil if that cannot happen.
	Evict func(t *testing.T, name string)
	// Wipe makes the store lose all its data. It is called before any other case
	// runs, and only if the driver has Servers and declares TokensSurviveDataLoss.
	Wipe func(t *testing.T)
}

const (
	longLease = time.Minute
	// patience is far above any wait that should end, even on a busy machine, and well below longLease.
	patience = 25 * time.Second
	// casesAtOnce is not left to -parallel, because the cases mostly wait.
	casesAtOnce = 6
)

type testCase struct {
	name    string
	applies bool
	run     func(*scene)
}

// Run runs every case that applies to the back end as a subtest.
func Run(t *testing.T, backend Backend) {
	t.Helper()
	backend.Lease = cmp.Or(backend.Lease, 2*time.Second)
	probe := backend.Open(t, backend.Servers, longLease)
	promised := probe.Guarantees()
	if err := probe.Close(); err != nil {
		t.Fatalf("closing an unused driver: %v", err)
	}
	run := func(c testCase) {
		if c.applies {
			t.Run(c.name, func(t *testing.T) {
				c.run(&scene{T: t, backend: backend, promised: promised, name: "locktest/" + rand.Text()})
			})
		}
	}
	networked := len(backend.Servers) > 0
	run(testCase{"TokensRiseAfterDataLoss", networked && promised.TokensSurviveDataLoss, tokensRiseAfterDataLoss})

	cases := make(chan testCase)
	var runners sync.WaitGroup
	for range casesAtOnce {
		runners.Go(func() {
			for c := range cases {
				run(c)
			}
		})
	}
	for _, c := range allCases(networked, backend.Evict != nil, promised) {
		cases <- c
	}
	close(cases)
	runners.Wait()
}

// allCases lists the slowest first.
func allCases(networked, evictable bool, promised driver.Guarantees) []testCase {
	return []testCase{
		{"HoldSurvivesADroppedRenewal", networked && promised.SurvivesReconnect, holdSurvivesADroppedRenewal},
		{"ManyHeldNamesStayRenewed", true, manyHeldNamesStayRenewed},
		{"DeadWaitersCostOneLease", networked, deadWaitersCostOneLease},
		{"SilencedHolderHearsBeforeARivalIsGranted", networked, silencedHolderHearsFirst},
		{"CutHolderHoldsOrHears", networked, cutHolderHoldsOrHears},
		{"SilentHolderIsDroppedAfterItsOwnLease", networked && promised.LeasePerCall, leaseIsPerCall},
		{"FixedLeaseEnds", true, fixedLeaseEnds},
		{"LostAcquireReplyLeavesNothing", networked, lostAcquireReply},
		{"LostUnlockReplySparesTheNextHold", networked, lostUnlockReply},
		{"CancelInFlightLeavesNothing", networked, cancelInFlight},
		{"UnlockReachesADisconnectedWaiter", networked, unlockReachesADisconnectedWaiter},
		{"WaitingIsQuiet", networked, waitingIsQuiet},
		{"UnreachableStoreIsUnavailableAndThenRecovers", networked, unreachableStore},
		{"SilentStoreDoesNotOutlastTheCallersDeadline", networked, silentStore},
		{"EvictedHolderHears", evictable, evictedHolderHears},
		{"EvictedWaiterIsNotGrantedOnItsOldPlace", evictable, evictedWaiter},
		{"OneHolderAtATimeWithRisingTokens", true, oneHolderAtATime},
		{"BusyAndCancelledAreDifferentErrors", true, busyAndCancelled},
		{"ProcessesAreServedInOrder", promised.Queue, servedInOrder},
		{"DifferentStringsAreDifferentLocks", true, namesAreDistinct},
		{"CancelRacingAGrantLeavesNothing", true, cancelRacingAGrant},
		{"OppositeLockAllsBothProgress", true, oppositeLockAlls},
		{"CloseReleases", true, closeReleases},
		{"JobRunsOncePerTickWhateverTheClocks", true, oncePerTick},
	}
}
