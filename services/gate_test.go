package services

import (
	"strconv"
	"testing"
)

func TestTheRateLimiterForgetsIdleBuyersAndNotBusyOnes(t *testing.T) {
	const onceAMonth = 1.0 / (30 * 24 * 60 * 60)
	g := newGate(nil, onceAMonth)
	g.allow("bot")
	for i := range 3 * trackedBuyers {
		if !g.allow(strconv.Itoa(i)) {
			t.Fatalf("buyer %d was refused their first request", i)
		}
		if i%1000 == 0 && g.allow("bot") {
			t.Fatalf("the bot was forgotten among %d others", i)
		}
	}
	if tracked := g.limiters.Len(); tracked > trackedBuyers {
		t.Errorf("%d buyers are remembered, want at most %d", tracked, trackedBuyers)
	}
}
