// Package histories_test checks with porcupine that what separate processes see
// of a lock is what one correct lock, with rising tokens, could have shown them.
package histories_test

import (
	"context"
	"math/rand/v2"
	"net/rpc"
	"slices"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

const (
	processes       = 3
	workersEach     = 3
	roundsPerWorker = 20
)

type lockState struct {
	held  bool
	token int64 // of the latest grant
}

// An event is a Lock that was granted a token, or the Unlock of that token.
type event struct {
	unlock bool
	token  int64
}

func lockModel() porcupine.Model {
	return porcupine.Model{
		Init: func() any { return lockState{} },
		Step: func(state, _, output any) (bool, any) {
			s, e := state.(lockState), output.(event)
			if e.unlock {
				return s.held && e.token == s.token, lockState{token: s.token}
			}
			return !s.held && e.token > s.token, lockState{held: true, token: e.token}
		},
	}
}

// work records one worker's history. All times are the parent's, taken outside
// the call, so they need no clock in common with the client processes.
func work(client *rpc.Client, call Call, epoch time.Time) (history []porcupine.Operation, err error) {
	random := rand.New(rand.NewPCG(1, uint64(call.Worker)))
	record := func(called time.Duration, e event) {
		history = append(history, porcupine.Operation{ClientId: call.Worker, Call: int64(called), Output: e, Return: int64(time.Since(epoch))})
	}
	for range roundsPerWorker {
		var token int64
		call.Try = random.IntN(5) == 0
		called := time.Since(epoch)
		if err := client.Call("Client.Lock", call, &token); err != nil {
			return nil, err
		}
		if token == 0 {
			continue // a try may be refused for a mere waiter, so a refusal says nothing
		}
		record(called, event{token: token})
		time.Sleep(time.Duration(random.IntN(4)) * time.Millisecond)
		called = time.Since(epoch)
		if err := client.Call("Client.Unlock", call, nil); err != nil {
			return nil, err
		}
		record(called, event{unlock: true, token: token})
	}
	return history, nil
}

func checkHistory(t *testing.T, url string, f flaw, want porcupine.CheckResult) {
	clients := make([]*rpc.Client, processes)
	for i := range clients {
		clients[i] = startClient(t, url, f)
		if err := clients[i].Call("Client.Ready", struct{}{}, nil); err != nil {
			t.Fatal(err)
		}
	}
	histories, epoch := make([][]porcupine.Operation, processes*workersEach), time.Now()
	var workers errgroup.Group
	for i := range histories {
		workers.Go(func() (err error) {
			histories[i], err = work(clients[i%processes], Call{Worker: i, Name: t.Name()}, epoch)
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		t.Fatal(err)
	}
	history := slices.Concat(histories...)
	if got := porcupine.CheckOperationsTimeout(lockModel(), history, time.Minute); got != want || len(history) < len(histories)*roundsPerWorker {
		t.Fatalf("the history of %d operations is %s, not %s", len(history), got, want)
	}
}

func TestEveryBackEndIsLinearizable(t *testing.T) {
	t.Parallel()
	for name, url := range map[string]func(testing.TB) string{
		"redis":       sandboxtest.Redis,
		"zookeeper":   sandboxtest.ZooKeeper,
		"etcd":        sandboxtest.Etcd,
		"mysql table": sandboxtest.MySQL,
		"mysql row":   func(t testing.TB) string { return sandboxtest.MySQL(t) + "?mode=row" },
		"sentinel":    func(t testing.TB) string { return sandboxtest.Topology(t, sandbox.StartSentinel).URL },
		"cluster":     func(t testing.TB) string { return sandboxtest.Topology(t, sandbox.StartRedisCluster).URL },
		"ensemble":    func(t testing.TB) string { return sandboxtest.Topology(t, sandbox.StartEnsemble).URL },
		"redlock": func(t testing.TB) string {
			return sandboxtest.Topology(t, func(ctx context.Context) (*sandbox.Group, error) { return sandbox.StartRedlock(ctx, 5) }).URL
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			checkHistory(t, url(t), flawless, porcupine.Ok)
		})
	}
}

func TestABrokenDriverIsCaught(t *testing.T) {
	t.Parallel()
	url := sandboxtest.Topology(t, sandbox.StartMiniredis).URL
	for _, f := range []flaw{releasesSoon, stuckTokens} {
		t.Run(string(f), func(t *testing.T) { checkHistory(t, url, f, porcupine.Illegal) })
	}
}
