package redislock

import (
	"context"
	_ "embed"
	"fmt"
	"hash/crc32"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

//go:embed locks.lua
var scriptSource string

// An operation is a function of locks.lua, which says what each returns.
type operation string

const (
	opTry     operation = "try"
	opWait    operation = "wait"
	opRenew   operation = "renew"
	opConfirm operation = "confirm"
	opRelease operation = "release"
	opMark    operation = "mark"
	opPing    operation = "ping"
)

// buckets is the number of hash tags over which names are spread. Tagging by
// bucket, not by name, lets a name hold braces and needs no lasting key per name.
const buckets = 256

// keys are where a name is stored. Their layout must never change.
type keys struct {
	bucket               int
	lock, queue, waiters string
}

func keysOf(name string) keys {
	return keysIn(int(crc32.ChecksumIEEE([]byte(name))%buckets), name)
}

func keysIn(bucket int, name string) keys {
	prefix := bucketPrefixes[bucket]
	return keys{bucket, prefix + "lock:" + name, prefix + "queue:" + name, prefix + "waiters:" + name}
}

var bucketPrefixes = func() (prefixes [buckets]string) {
	for bucket := range prefixes {
		prefixes[bucket] = "lockkit:{" + strconv.Itoa(bucket) + "}:"
	}
	return prefixes
}()

// A command is one operation of a batch.
type command struct {
	op     operation
	keys   *keys
	owner  string
	number int64
}

type reply struct {
	value, extra int64
	replicated   bool // the server's grants need acknowledgement by its replicas
	err          error
}

// milliseconds rounds up, since the server must keep a lease no less long than its holder believes.
func milliseconds(d time.Duration) int64 { return (d + time.Millisecond - 1).Milliseconds() }

// A scriptCall is never sent twice by go-redis, whatever the client's settings:
// only the caller can tell what the reply to a repeated release means.
type scriptCall struct{ *redis.IntSliceCmd }

func (scriptCall) NoRetry() bool { return true }

// newScriptCall takes "evalsha" and the script's hash, or "eval" and its source.
func newScriptCall(ctx context.Context, verb, script, stateKey string, commands []command) scriptCall {
	args := make([]any, 0, 4+6*len(commands))
	args = append(args, verb, script, 1+3*len(commands), stateKey)
	for _, c := range commands {
		args = append(args, &c.keys.lock, &c.keys.queue, &c.keys.waiters)
	}
	for i := range commands {
		c := &commands[i] // a pointer goes into an interface without an allocation
		args = append(args, (*string)(&c.op), &c.owner, &c.number)
	}
	return scriptCall{redis.NewIntSliceCmd(ctx, args...)}
}

func (c scriptCall) replies(count int) ([]reply, error) {
	numbers, err := c.Result()
	if err != nil {
		return nil, err
	}
	if len(numbers) != 2*count {
		return nil, fmt.Errorf("the lock script returned %d numbers for %d operations", len(numbers), count)
	}
	replies := make([]reply, count)
	for i := range replies {
		replies[i] = reply{value: numbers[2*i], extra: numbers[2*i+1]}
	}
	return replies, nil
}
