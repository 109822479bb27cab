package live

import (
	"slices"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/loadtest"
)

// A holder is the instance that has the product's lock, as far as samples can tell. The zero value is nobody.
type holder struct {
	Name string `json:"name"`
	// State is frozen or killed if it was struck while it held the lock, even once it has been restarted.
	State fleet.State `json:"state"`
	// Until is the second of the sale at which its lease ends, if it was struck, or at which it is forgotten.
	Until float64 `json:"until_s"`
}

// linger outlasts the pause between two waves of buyers, in which the lock is free.
const linger = 0.5

// next follows the holder from one sample to the next. An instance's gauge also counts
// the locks of its scheduled jobs, so it is believed only of one that is selling.
func (h holder) next(before, now loadtest.Progress) holder {
	for i, instance := range now.Instances {
		if instance.State != fleet.Running && len(now.Strikes) > 0 && (i >= len(before.Instances) || before.Instances[i].State == fleet.Running) {
			return holder{instance.Name, instance.State, now.Strikes[len(now.Strikes)-1].Start + lease.Seconds()}
		}
	}
	var sellers []loadtest.InstanceState
	for i, instance := range before.Instances {
		if now.Instances[i].Sold > instance.Sold && instance.State == fleet.Running {
			sellers = append(sellers, now.Instances[i])
		}
	}
	holding := slices.IndexFunc(sellers, func(i loadtest.InstanceState) bool { return i.Held > 0 })
	switch alive := now.Seconds < h.Until; {
	case holding >= 0:
		return holder{sellers[holding].Name, fleet.Running, now.Seconds + linger}
	case alive:
		return h
	case len(sellers) > 0: // it took the lock and gave it back between two samples
		return holder{sellers[0].Name, fleet.Running, now.Seconds + linger}
	}
	return holder{}
}
