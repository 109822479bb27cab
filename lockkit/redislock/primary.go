package redislock

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// ioTimeout bounds one batch, whatever the time-outs of the caller's client.
	ioTimeout = 3 * time.Second
	// ackTimeout is how long a grant waits for the replicas.
	ackTimeout = time.Second
	// censusInterval is how often a primary in use is asked for its replicas.
	censusInterval = 5 * time.Second
)

// A primary is one writable Redis server, and what is known of its replicas.
type primary struct {
	origin     *redis.Client
	client     *redis.Client // origin with ioTimeout
	scriptHash string
	fixedAcks  int // or discoverAcks

	mu            sync.Mutex
	counted       time.Time
	replicationID string
	replicas      int // the most that were seen under replicationID
}

func newPrimary(client *redis.Client, acks int) *primary {
	return &primary{origin: client, client: client.WithTimeout(ioTimeout), scriptHash: redis.NewScript(scriptSource).Hash(), fixedAcks: acks}
}

// run executes a batch. A command whose success the replicas did not acknowledge fails.
func (p *primary) run(ctx context.Context, stateKey string, commands []command) ([]reply, error) {
	acks := 0
	if slices.ContainsFunc(commands, func(c command) bool { return c.op != opRelease }) {
		var err error
		if acks, err = p.acksNeeded(ctx); err != nil {
			return nil, err
		}
	}
	call := newScriptCall(ctx, "evalsha", p.scriptHash, stateKey, commands)
	ackErr := p.send(ctx, call, acks)
	if redis.HasErrorPrefix(call.Err(), "NOSCRIPT") {
		call = newScriptCall(ctx, "eval", scriptSource, stateKey, commands)
		ackErr = p.send(ctx, call, acks)
	}
	replies, err := call.replies(len(commands))
	if err != nil || ackErr != nil {
		p.forgetCensus() // this may be another server by now
	}
	for i := range replies {
		replies[i].replicated = acks > 0
		if replies[i].value > 0 && commands[i].op != opRelease {
			replies[i].err = ackErr
		}
	}
	return replies, err
}

// send leaves the script's outcome in call, and returns that of the wait for replicas.
func (p *primary) send(ctx context.Context, call scriptCall, acks int) error {
	if acks == 0 {
		call.SetErr(p.client.Process(ctx, call))
		return nil
	}
	// WAIT covers only the writes of its own connection, hence the pipeline.
	wait := redis.NewIntCmd(ctx, "wait", acks, ackTimeout.Milliseconds())
	pipeline := p.client.Pipeline()
	_ = pipeline.BatchProcess(ctx, call, wait) // only queues them
	_, _ = pipeline.Exec(ctx)                  // each command has its own error
	acked, err := wait.Result()
	if err == nil && acked < int64(acks) {
		return fmt.Errorf("%d of the %d replicas needed acknowledged the write", acked, acks)
	}
	return err
}

// acksNeeded returns how many replicas make a majority with the primary.
//
// It counts the most replicas that this primary has had, not those that it has:
// one that is cut off loses them all, and is just the one that must not grant.
// A promotion or restart changes the replication id, and starts the count afresh.
func (p *primary) acksNeeded(ctx context.Context) (int, error) {
	if p.fixedAcks != discoverAcks {
		return p.fixedAcks, nil
	}
	p.mu.Lock()
	replicas, fresh := p.replicas, time.Since(p.counted) < censusInterval
	p.mu.Unlock()
	if fresh {
		return (replicas + 1) / 2, nil
	}

	info, err := p.client.Info(ctx).Result()
	if redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "unknown command") {
		return 0, fmt.Errorf("cannot count the replicas: allow INFO, or state how many must acknowledge (replicas=N in a URL): %w", err)
	}
	if err != nil {
		return 0, err
	}
	_, id, _ := strings.Cut(info, "master_replid:")
	id, _, _ = strings.Cut(id, "\n")
	if strings.Contains(info, "role:slave") {
		return 0, nil // the script will be refused, which also makes the client look for the primary
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if id != p.replicationID {
		p.replicationID, p.replicas = id, 0
	}
	p.replicas, p.counted = max(p.replicas, strings.Count(info, ",state=online,")), time.Now()
	return (p.replicas + 1) / 2, nil
}

func (p *primary) forgetCensus() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.counted = time.Time{}
}
