package live

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/seckill/seckill/internal/valid"
	"github.com/seckill/seckill/loadtest"
)

// Limits, which index.html repeats. They are what one screen can show and one laptop can play.
const (
	maxName      = 60
	maxInstances = 8
	maxCount     = 100_000
)

const (
	// lease is short, so that an audience need not wait long for a frozen holder's to run out.
	lease = 3 * time.Second
	// A slow sale's buyers come in waves, since buyers who are evenly spaced would never race.
	slowRate, slowWave = 200, 40
)

// A choice is what the form says.
type choice struct {
	Name      string `json:"name"`
	Lock      string `json:"lock"`
	Fence     bool   `json:"fence"`
	Instances int    `json:"instances"`
	Stock     int64  `json:"stock"`
	Buyers    int    `json:"buyers"`
	FlatOut   bool   `json:"flat_out"`
}

// validate takes no URL for a lock, so that the page can reach no server but its own.
func (c choice) validate() error {
	if locks := append([]string{loadtest.NoLock, loadtest.LocalLock}, loadtest.PrivateLocks()...); !slices.Contains(locks, c.Lock) {
		return fmt.Errorf("the lock must be one of %s", strings.Join(locks, ", "))
	}
	if utf8.RuneCountInString(c.Name) > maxName {
		return fmt.Errorf("the name may have at most %d characters", maxName)
	}
	return cmp.Or(
		valid.Range("the instances", c.Instances, 1, maxInstances),
		valid.Range("the stock", c.Stock, 1, maxCount),
		valid.Range("the buyers", c.Buyers, 1, maxCount),
	)
}

func (c choice) trial(embedded bool) loadtest.Trial {
	t := loadtest.Trial{Stock: c.Stock, Buyers: c.Buyers, Lock: c.Lock, Fence: c.Fence, Instances: c.Instances, Lease: lease}
	if embedded && c.Lock == loadtest.Redis {
		t.Lock = loadtest.Miniredis
	}
	if !c.FlatOut {
		// With a lock for each order, the queue for the lock is a queue of buyers, and lasts long enough to be seen.
		t.Rate, t.Wave, t.Flags = slowRate, slowWave, []string{"--max-group=1"}
	}
	return t
}
