// Package labs holds the lessons of "seckill lab", one a file. Each plays a
// classic locking mistake and then its cure. The locks here are written for
// reading, and many are broken on purpose: to use one, take lockkit's.
package labs

import "github.com/seckill/seckill/labs/stage"

// All returns the labs, in an order in which each builds on those before it.
func All() []stage.Lab {
	return []stage.Lab{
		race(), noExpiry(), wrongUnlock(), watchdog(), frozenHolder(), earlyUnlock(), failover(),
		herd(), lockRow(), noIndex(), splitStock(), doubleClick(), jobTwice(), needlessLock(),
	}
}
