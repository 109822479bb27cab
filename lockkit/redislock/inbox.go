package redislock

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill/seckill/internal/sleep"
)

const (
	// quietTime is how long a subscription may be silent before it is pinged, and then replaced.
	quietTime        = 3 * time.Second
	resubscribePause = 200 * time.Millisecond
)

// A notice says that the lock was handed to the place with this deadline. The
// zero notice says that notices may have been missed.
type notice struct{ deadline, sequence int64 }

// An inbox receives the notices of all a driver's claims on one subscription.
type inbox struct {
	store    *store
	channel  string
	listener sync.WaitGroup

	mu        sync.Mutex
	listening bool
	waiters   map[string]chan notice // by owner
}

// register must come before the owner's first request, since a notice can overtake the reply.
func (in *inbox) register(owner string) <-chan notice {
	notices := make(chan notice, 1)
	in.mu.Lock()
	defer in.mu.Unlock()
	in.waiters[owner] = notices
	return notices
}

func (in *inbox) unregister(owner string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	delete(in.waiters, owner)
}

// open subscribes when a claim first has to wait.
func (in *inbox) open() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.listening {
		in.listening = true
		in.listener.Go(in.listen)
	}
}

// shut keeps the inbox from being opened later.
func (in *inbox) shut() {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.listening = true
}

func (in *inbox) listen() {
	for ctx := in.store.ctx; ; {
		in.subscribe(ctx)
		if !sleep.For(ctx, resubscribePause) {
			return
		}
	}
}

// subscribe delivers notices until the connection fails or leaves a ping unanswered.
func (in *inbox) subscribe(ctx context.Context) {
	subscription := in.store.client.Subscribe(ctx, in.channel)
	hangUp := func() { _ = subscription.Close() } // it has failed, or is no longer wanted
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	for pinged := false; ; {
		received, err := subscription.ReceiveTimeout(ctx, quietTime)
		if err != nil && (pinged || !errors.Is(err, os.ErrDeadlineExceeded) || subscription.Ping(ctx) != nil) {
			return
		}
		pinged = err != nil
		switch received := received.(type) {
		case *redis.Subscription:
			in.alertAll()
		case *redis.Message:
			in.deliver(received.Payload)
		}
	}
}

// deliver reads "owner deadline sequence". A notice that it cannot read only makes the owner ask.
func (in *inbox) deliver(payload string) {
	owner, numbers, _ := strings.Cut(payload, " ")
	deadline, sequence, _ := strings.Cut(numbers, " ")
	var n notice
	n.deadline, _ = strconv.ParseInt(deadline, 10, 64)
	n.sequence, _ = strconv.ParseInt(sequence, 10, 64)
	in.mu.Lock()
	defer in.mu.Unlock()
	offer(in.waiters[owner], n)
}

func (in *inbox) alertAll() {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, notices := range in.waiters {
		offer(notices, notice{})
	}
}

// offer may drop n: a waiter with a notice unread is about to ask the server anyway.
func offer(notices chan notice, n notice) {
	select {
	case notices <- n:
	default:
	}
}
