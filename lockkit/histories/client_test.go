package histories_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/lockurl"
)

// With these variables set, the test binary is a client process that locks as its parent tells it to.
const (
	urlVariable  = "HISTORIES_URL"
	flawVariable = "HISTORIES_FLAW"
)

func TestMain(m *testing.M) {
	if url := os.Getenv(urlVariable); url == "" {
		sandboxtest.Main(m)
	} else if err := serveClient(url, flaw(os.Getenv(flawVariable))); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

type pipes struct {
	io.Reader
	io.WriteCloser
}

func startClient(t *testing.T, url string, f flaw) *rpc.Client {
	process, err := sandbox.Start(sandbox.Command{
		Path: os.Args[0], Env: append(os.Environ(), urlVariable+"="+url, flawVariable+"="+string(f)), Pipes: true, Log: t.Output(),
	})
	if err != nil {
		t.Fatal(err)
	}
	client := rpc.NewClient(pipes{process.Stdout, process.Stdin})
	t.Cleanup(func() {
		if err := errors.Join(client.Close(), process.Wait()); err != nil {
			t.Error(err)
		}
		process.Kill()
	})
	return client
}

func serveClient(url string, f flaw) error {
	store, err := lockurl.Driver(url, lockkit.DefaultLease)
	if err != nil {
		return err
	}
	client := &Client{locker: lockkit.New(flawedDriver{store, f})}
	server := rpc.NewServer()
	if err := server.Register(client); err != nil {
		return err
	}
	server.ServeConn(pipes{os.Stdin, os.Stdout})
	return client.locker.Close()
}

// Client is what the parent can ask of a client process.
type Client struct {
	locker *lockkit.Locker
	leases sync.Map // by worker
}

// A Call is made by one of the parent's workers, each of which holds one lock at most.
type Call struct {
	Worker int
	Name   string
	Try    bool
}

// Ready returns once the store answers.
func (c *Client) Ready(struct{}, *struct{}) (err error) {
	for range 100 {
		if err = c.locker.Ping(context.Background()); err == nil {
			break
		}
		time.Sleep(100 * time.Millisecond)
	}
	return err
}

// Lock gives the token, or zero if a try found the lock busy.
func (c *Client) Lock(call Call, token *int64) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	acquire := c.locker.Lock
	if call.Try {
		acquire = c.locker.TryLock
	}
	lease, err := acquire(ctx, call.Name)
	if errors.Is(err, lockkit.ErrBusy) {
		return nil
	}
	if err == nil {
		c.leases.Store(call.Worker, lease)
		*token = lease.Token()
	}
	return err
}

// Unlock releases the worker's lock.
func (c *Client) Unlock(call Call, _ *struct{}) error {
	lease, _ := c.leases.LoadAndDelete(call.Worker)
	return lease.(*lockkit.Lease).Unlock(context.Background())
}

// A flaw is a deliberate fault in a driver.
type flaw string

const (
	flawless     flaw = ""
	releasesSoon flaw = "releases as soon as it has acquired" // its tokens still rise
	stuckTokens  flaw = "repeats its tokens"                  // it still excludes
)

type flawedDriver struct {
	driver.Driver
	flaw flaw
}

type flawedClaim struct {
	driver.Claim
	flaw flaw
}

func (d flawedDriver) Claim(request driver.Request) driver.Claim {
	return flawedClaim{d.Driver.Claim(request), d.flaw}
}

func (c flawedClaim) Acquire(ctx context.Context) (driver.Grant, error) {
	grant, err := c.Claim.Acquire(ctx)
	switch {
	case c.flaw == stuckTokens:
		grant.Sequence = 1
	case c.flaw == releasesSoon && err == nil:
		err = c.Claim.Release(ctx)
	}
	return grant, err
}

func (c flawedClaim) Release(ctx context.Context) error {
	if err := c.Claim.Release(ctx); c.flaw != releasesSoon {
		return err
	}
	return nil
}
