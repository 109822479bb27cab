package fleet

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/supervise"
)

// State is what has been done to an instance.
type State string

// The states.
const (
	Running State = "running"
	Frozen  State = "frozen"
	Killed  State = "killed"
)

// An Instance is one service process. It keeps its URL through restarts, and is safe for concurrent use.
type Instance struct {
	Name, URL string

	port    *sandbox.Port
	command sandbox.Command
	current atomic.Pointer[life]
}

// A life is an instance from one start to the next.
type life struct {
	*sandbox.Process
	child          *supervise.Child
	frozen, killed atomic.Bool
}

func (i *Instance) launch() error {
	process, err := sandbox.Start(i.command)
	if err == nil {
		i.current.Store(&life{Process: process, child: supervise.Watch(process.Stdin, process.Stdout)})
	}
	return err
}

func (i *Instance) awaitReady(ctx context.Context) error {
	return i.Process().Await(ctx, func(ctx context.Context) error {
		return i.get(ctx, "/readyz", func(*http.Response) error { return nil })
	})
}

// Process is the instance's present process, for its id, its log and its end.
func (i *Instance) Process() *sandbox.Process { return i.current.Load().Process }

// State says whether the instance has been frozen or killed.
func (i *Instance) State() State {
	switch now := i.current.Load(); {
	case now.killed.Load():
		return Killed
	case now.frozen.Load():
		return Frozen
	}
	return Running
}

// Kill crashes the instance.
func (i *Instance) Kill() {
	now := i.current.Load()
	now.killed.Store(true)
	now.Kill()
	now.child.Wait()
}

// Restart kills the instance, if it runs, and returns once it is ready again.
func (i *Instance) Restart(ctx context.Context) error {
	i.Kill()
	if err := i.launch(); err != nil {
		return err
	}
	return i.awaitReady(ctx)
}

// Freeze suspends the whole process, as a long pause of its machine would.
func (i *Instance) Freeze() error {
	now := i.current.Load()
	err := now.Freeze()
	now.frozen.Store(err == nil)
	return err
}

// Thaw resumes the process if it is frozen.
func (i *Instance) Thaw() error {
	if now := i.current.Load(); now.frozen.Swap(false) {
		return now.Thaw()
	}
	return nil
}

// stopGrace is above the longest that a service takes to drain.
const stopGrace = 50 * time.Second

// Stop has the instance drain and end. Closing its input asks for that on every system.
func (i *Instance) Stop() error {
	now := i.current.Load()
	if now.killed.Load() {
		return nil
	}
	defer i.Kill()
	_ = i.Thaw()          // fails only if it has ended, which Wait reports
	_ = now.Stdin.Close() // likewise
	select {
	case <-now.Done():
		return now.Wait()
	case <-time.After(stopGrace):
		return fmt.Errorf("%s had not stopped after %v", i.Name, stopGrace)
	}
}

// Catch waits until one of the instances passes a checkpoint of package groupcommit, and
// keeps it there, holding whatever it holds, until release. The others go on.
func Catch(ctx context.Context, instances []*Instance, checkpoint string) (caught *Instance, release func(), err error) {
	ctx, found := context.WithCancel(ctx)
	defer found()
	type attempt struct {
		instance *Instance
		child    *supervise.Child
		err      error
	}
	attempts := make(chan attempt)
	for _, instance := range instances {
		child := instance.current.Load().child
		go func() { attempts <- attempt{instance, child, child.Catch(ctx, checkpoint)} }()
	}
	for range instances {
		switch a := <-attempts; {
		case a.err != nil:
			err = a.err
		case caught == nil:
			caught, release = a.instance, a.child.Release
			found()
		default:
			a.child.Release()
		}
	}
	if caught == nil {
		return nil, nil, fmt.Errorf("no instance reached %s: %w", checkpoint, err)
	}
	return caught, release, nil
}

// Metrics returns the instance's counters and gauges, each summed over its labels.
func (i *Instance) Metrics(ctx context.Context) (map[string]float64, error) {
	sums := map[string]float64{}
	return sums, i.get(ctx, "/metrics", func(response *http.Response) error {
		parser := expfmt.NewTextParser(model.UTF8Validation)
		families, err := parser.TextToMetricFamilies(response.Body)
		for name, family := range families {
			for _, metric := range family.GetMetric() {
				sums[name] += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
			}
		}
		return err
	})
}

func (i *Instance) get(ctx context.Context, path string, read func(*http.Response) error) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, i.URL+path, nil)
	if err != nil {
		return err
	}
	response, err := (&http.Transport{DisableKeepAlives: true, DisableCompression: true}).RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(path + " answers " + response.Status)
	}
	return read(response)
}
