package lockkit

import "time"

// An Observer is told what a Locker does. Its methods are called from many
// goroutines and must not block. Package lockprom has one for Prometheus.
type Observer interface {
	// WaitStarted is followed by exactly one WaitEnded. Re-entering reports neither.
	WaitStarted(name string)
	// WaitEnded has the error that the call returns. If that is nil, there is exactly one HoldEnded too.
	WaitEnded(name string, waited time.Duration, err error)
	// HoldEnded reports an unlock or, as soon as it is known, a loss.
	HoldEnded(name string, held time.Duration, lost bool)
	// Renewed reports one attempt to renew.
	Renewed(name string, err error)
}

type unobserved struct{}

func (unobserved) WaitStarted(string)                     {}
func (unobserved) WaitEnded(string, time.Duration, error) {}
func (unobserved) HoldEnded(string, time.Duration, bool)  {}
func (unobserved) Renewed(string, error)                  {}
