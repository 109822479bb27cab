package loadtest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/groupcommit"
	"github.com/seckill/seckill/internal/sleep"
	"github.com/seckill/seckill/loadtest/traffic"
)

// A Strike is one fault as it happened.
type Strike struct {
	Fault Fault `json:"fault"`
	// Start and End are seconds into the sale. End is 0 while the fault lasts.
	Start float64 `json:"start_s"`
	End   float64 `json:"end_s"`
	// Hit is true if the fault was seen to land while there was stock to sell.
	Hit bool `json:"hit"`
	// Detail says what was done to whom, or why it missed.
	Detail string `json:"detail"`
}

var errSaleOver = errors.New("the sale was over when it struck")

const (
	// leadIn is how long the shop sells in peace before, between and after the steps of a schedule.
	leadIn = 500 * time.Millisecond
	// recoveryTimeout is how long a shop has to sell again, and to return to its lock store.
	recoveryTimeout = 30 * time.Second
	// pastLease is how much longer than the lease a holder is out of action, at least.
	pastLease = 500 * time.Millisecond
	// maxOutage is how long a server stays down, unless the lease is shorter. It is
	// long enough for a shop that merely waits for the server to show in the gap.
	maxOutage = 3 * time.Second
	// lostReplies is how many are dropped on each kind of connection.
	lostReplies = 3
)

// followSchedule strikes step by step, and lets the shop recover after each.
func (r *run) followSchedule(ctx context.Context) {
	r.awaitSale(ctx)
	for _, step := range r.Faults {
		sleep.For(ctx, leadIn)
		r.strikeTogether(ctx, step)
		if !r.awaitSale(ctx) {
			continue // the audit says whether stock was left unsold
		}
		if !await(ctx, func() bool { return !r.anyDegraded(ctx) }) && ctx.Err() == nil {
			r.tally.violate("%v after %s, an instance had not returned to its lock store", recoveryTimeout, join(step, " and "))
		}
	}
	sleep.For(ctx, leadIn)
}

// strikeTogether has a fault at the servers wait until the holder, if one is wanted, has been caught.
func (r *run) strikeTogether(ctx context.Context, step []Fault) {
	var strikes sync.WaitGroup
	defer strikes.Wait()
	for _, holderFirst := range []bool{true, false} {
		for _, fault := range step {
			if fault.strikesHolder() == holderFirst {
				begun := make(chan struct{})
				strikes.Go(func() { r.strike(ctx, fault, sync.OnceFunc(func() { close(begun) })) })
				<-begun
			}
		}
	}
}

// strike gives one fault from start to end, and records it. It calls begun once the fault is in effect or has missed.
func (r *run) strike(ctx context.Context, fault Fault, begun func()) {
	defer begun()
	var holder *fleet.Instance
	release := func() {}
	err := r.rig.refusal(fault, r.Trial)
	if ctx.Err() != nil {
		err = errSaleOver
	}
	if err == nil && fault.strikesHolder() {
		holder, release, err = r.catchHolder(ctx, fault)
	}
	end := r.tally.begin(fault)
	begun()
	detail := ""
	if err == nil {
		detail, err = r.inflict(ctx, fault, holder, release)
	}
	end(detail, err)
}

func (r *run) catchHolder(ctx context.Context, fault Fault) (*fleet.Instance, func(), error) {
	checkpoint := groupcommit.AfterRead
	if fault == Kill || fault == PauseInTransaction {
		checkpoint = groupcommit.InTransaction
	}
	ctx, cancel := context.WithTimeout(ctx, recoveryTimeout)
	defer cancel()
	holder, release, err := fleet.Catch(ctx, r.sellers(), checkpoint)
	if err != nil {
		return nil, nil, errors.New("no instance was selling, so there was no holder to strike")
	}
	return holder, release, nil
}

func (r *run) inflict(ctx context.Context, fault Fault, holder *fleet.Instance, release func()) (detail string, err error) {
	switch fault {
	case Kill:
		return holder.Name + " was killed inside its transaction, holding the lock, and restarted", r.kill(ctx, holder)
	case PauseAfterRead:
		return holder.Name + " was frozen past its lease, between its read and its write", r.freeze(ctx, holder, release, true)
	case PauseInTransaction:
		// SQLite has one writer, and nothing can take that from a frozen process.
		return holder.Name + " was frozen past its lease, inside its transaction", r.freeze(ctx, holder, release, !r.rig.database.embedded())
	case Partition:
		return holder.Name + " was cut off from the lock store while it held the lock", r.partition(ctx, holder, release)
	case LockRestart:
		return "the lock store was killed, and came back empty", r.restartLockStore(ctx)
	case Failover:
		return "the lock store's leader was killed, and another took over", r.failOver(ctx)
	case DatabaseRestart:
		r.rig.database.private.Kill()
		return "the database was killed, and recovered", r.rig.database.private.Restart(r.lifetime)
	default:
		return r.loseReplies(ctx)
	}
}

func (r *run) kill(ctx context.Context, holder *fleet.Instance) error {
	r.countFenceRefusals(ctx, holder) // its counters die with it
	holder.Kill()
	sleep.For(ctx, time.Second)
	// Restarts outlive the sale, since the audit and the next trial need what was killed.
	// A start fails while another fault has the database down; a supervisor would try again.
	var err error
	await(r.lifetime, func() bool { err = holder.Restart(r.lifetime); return err == nil })
	return err
}

// freeze lasts until the lease has run out and, if they can, the others have sold something.
func (r *run) freeze(ctx context.Context, holder *fleet.Instance, release func(), othersCanSell bool) error {
	defer release()
	if err := holder.Freeze(); err != nil {
		return err
	}
	sleep.For(ctx, pastLease) // for replies that were on their way
	sold := r.tally.wins()
	sleep.For(ctx, r.Lease)
	if othersCanSell && r.Instances > 1 {
		await(ctx, func() bool { return r.tally.wins() > sold })
	}
	return holder.Thaw()
}

func (r *run) partition(ctx context.Context, holder *fleet.Instance, release func()) error {
	proxies := r.network.lock[holder.Name]
	for _, proxy := range proxies {
		proxy.Silence()
		defer proxy.Heal()
	}
	release()
	if len(proxies) == 0 {
		return errors.New("the trial was not set up with proxies")
	}
	sleep.For(ctx, r.Lease+pastLease)
	if !await(ctx, func() bool { return !r.Fence || degraded(ctx, holder) }) {
		return errors.New(holder.Name + " never reported that it had lost the lock store")
	}
	return nil
}

func (r *run) restartLockStore(ctx context.Context) error {
	for _, node := range r.store.nodes {
		node.Kill()
	}
	sleep.For(ctx, min(r.Lease, maxOutage))
	var restarts errgroup.Group
	for _, node := range r.store.nodes {
		restarts.Go(func() error { return node.RestartEmpty(r.lifetime) })
	}
	return restarts.Wait()
}

func (r *run) failOver(ctx context.Context) error {
	if r.store.leader == nil {
		return errors.New("the trial was not set up with replicas")
	}
	leader, err := r.store.leader(ctx)
	if err != nil {
		return err
	}
	leader.Kill()
	_, err = r.store.leader(ctx)
	return err
}

// loseReplies drops the replies that matter most: to a command about the contested lock, to a COMMIT, to a charge.
func (r *run) loseReplies(ctx context.Context) (string, error) {
	type link struct {
		proxies []*faultproxy.Proxy
		request string
	}
	links := map[string]link{"the lock store": {r.network.lockProxies(), r.load.Subject}, "the database": {r.network.database, "COMMIT"}}
	if lockName(r.Lock) == MySQL {
		links["the lock store"] = link{r.network.lockProxies(), "lockkit_"} // it sends only a hash of the name
	}
	if r.Scenario == traffic.Checkout {
		links["payment"] = link{r.network.payment, "POST "}
	}
	maps.DeleteFunc(links, func(_ string, l link) bool { return len(l.proxies) == 0 })
	if len(links) == 0 {
		return "", errors.New("the trial was not set up with proxies")
	}
	var drops errgroup.Group
	for name, l := range links {
		drops.Go(func() error {
			for range lostReplies {
				if !dropReply(ctx, l.proxies, l.request) {
					return errors.New("there was no reply from " + name + " to drop")
				}
			}
			return nil
		})
	}
	names := strings.Join(slices.Sorted(maps.Keys(links)), ", ")
	return fmt.Sprintf("at least %d replies were dropped from each of: %s", lostReplies, names), drops.Wait()
}

// dropReply sets a trap on every proxy, and waits for any to spring.
func dropReply(ctx context.Context, proxies []*faultproxy.Proxy, request string) bool {
	traps := make([]<-chan struct{}, len(proxies))
	for i, proxy := range proxies {
		traps[i] = proxy.DropReply(request)
		defer proxy.Heal()
	}
	return await(ctx, func() bool { return slices.ContainsFunc(traps, isClosed) })
}

func (r *run) awaitSale(ctx context.Context) bool {
	sold := r.tally.wins()
	return await(ctx, func() bool { return r.tally.wins() > sold })
}

func (r *run) anyDegraded(ctx context.Context) bool {
	return slices.ContainsFunc(r.sellers(), func(i *fleet.Instance) bool { return degraded(ctx, i) })
}

func degraded(ctx context.Context, instance *fleet.Instance) bool {
	return observe(ctx, instance, scrapeTimeout).Degraded
}

const pollInterval = 100 * time.Millisecond

// await reports whether a condition came true in time.
func await(ctx context.Context, condition func() bool) bool {
	for deadline := time.Now().Add(recoveryTimeout); !condition(); sleep.For(ctx, pollInterval) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
