package redislock

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/seckill/seckill/internal/sleep"
	"github.com/seckill/seckill/lockkit/internal/batch"
)

const (
	// maxBatch keeps one run of the script to a few milliseconds of the server's time.
	maxBatch = 256
	// redirectPause is the time that a Cluster gets to settle before a redirected batch is sent again.
	redirectPause = 20 * time.Millisecond
)

type lane struct{ batch.Lane[command, reply] }

func (l *lane) do(ctx context.Context, c command) reply { return replyOf(l.Do(ctx, c)) }

// replyOf merges the error of a whole batch with that of one command.
func replyOf(r reply, err error) reply {
	r.err = cmp.Or(err, r.err)
	return r
}

// A store is one Redis deployment: a server, a Sentinel group or a Cluster.
type store struct {
	client redis.UniversalClient
	config config
	lanes  []*lane // one, or on a Cluster one a bucket, since a script stays within a slot

	ctx    context.Context
	cancel context.CancelFunc

	mu        sync.Mutex
	primaries map[string]*primary // by address
}

func newStore(client redis.UniversalClient, config config) *store {
	s := &store{client: client, config: config, primaries: map[string]*primary{}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	if _, clustered := client.(*redis.ClusterClient); !clustered {
		s.addLane("lockkit:state")
		return s
	}
	for bucket := range buckets {
		s.addLane(bucketPrefixes[bucket] + "state")
	}
	return s
}

func (s *store) addLane(stateKey string) {
	send := func(commands []command) ([]reply, error) { return s.run(stateKey, commands) }
	s.lanes = append(s.lanes, &lane{batch.Lane[command, reply]{Send: send, Limit: maxBatch}})
}

func (s *store) laneOf(k *keys) *lane { return s.lanes[k.bucket%len(s.lanes)] }

// run sends a batch to the primary that has stateKey. It routes on a Cluster by
// itself, because the cluster client would repeat commands and send WAIT elsewhere.
func (s *store) run(stateKey string, commands []command) ([]reply, error) {
	ctx, cancel := context.WithTimeout(s.ctx, ioTimeout)
	defer cancel()
	for {
		p, err := s.primaryOf(ctx, stateKey)
		if err != nil {
			return nil, err
		}
		replies, err := p.run(ctx, stateKey, commands)
		cluster, clustered := s.client.(*redis.ClusterClient)
		if err == nil || !clustered {
			return replies, err
		}
		cluster.ReloadState(ctx)
		if !redirected(err) {
			return nil, err
		}
		if !sleep.For(ctx, redirectPause) {
			return nil, err
		}
	}
}

// redirected reports a refusal, with nothing done, by a node whose slot has moved or is moving.
func redirected(err error) bool {
	_, moved := redis.IsMovedError(err)
	_, asked := redis.IsAskError(err)
	return moved || asked || redis.IsTryAgainError(err)
}

func (s *store) primaryOf(ctx context.Context, key string) (*primary, error) {
	var node *redis.Client
	switch client := s.client.(type) {
	case *redis.Client:
		node = client
	case *redis.ClusterClient:
		var err error
		if node, err = client.MasterForKey(ctx, key); err != nil {
			return nil, err
		}
	default:
		return nil, fmt.Errorf("redislock needs a *redis.Client or a *redis.ClusterClient, not a %T", client)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	address := node.Options().Addr
	if p := s.primaries[address]; p == nil || p.origin != node {
		s.primaries[address] = newPrimary(node, s.config.acks)
	}
	return s.primaries[address], nil
}

// ping writes to each primary that has a bucket.
func (s *store) ping(ctx context.Context) error {
	pinged := map[*primary]bool{}
	for bucket, l := range s.lanes {
		unnamed := keysIn(bucket, "")
		p, err := s.primaryOf(ctx, unnamed.lock)
		if err == nil && !pinged[p] {
			pinged[p] = true
			err = l.do(ctx, command{op: opPing, keys: &unnamed}).err
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *store) close() (err error) {
	s.cancel()
	if s.config.ownClients {
		err = s.client.Close()
	}
	for _, l := range s.lanes {
		l.Close()
		l.Wait()
	}
	return err
}
