package traffic

import (
	"context"
	"encoding/json/v2"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"

	"github.com/seckill/seckill/internal/sleep"
)

// A driver lets buyers, each a goroutine that reads top to bottom, send through one
// Vegeta attack. It is the attack's pacer, which waits for a buyer to want something,
// and its targeter; a number in the URL's fragment takes each result back to its buyer.
type driver struct {
	shop     Shop
	patience time.Duration
	observe  func(*Call)

	wanted, paced chan vegeta.Target
	turn          atomic.Uint64

	mu      sync.Mutex
	waiting map[string]chan<- *vegeta.Result
	calls   []*Call
	err     error
}

// drive runs buyers, and returns every call that they made.
func drive(ctx context.Context, shop Shop, load Load, buyers func(*driver) error) ([]*Call, error) {
	d := &driver{
		shop: shop, patience: load.Patience, observe: load.Observe,
		wanted: make(chan vegeta.Target), paced: make(chan vegeta.Target, load.Connections),
		waiting: map[string]chan<- *vegeta.Result{},
	}
	ctx, hangUp := context.WithCancel(ctx)
	defer hangUp()

	attacker := vegeta.NewAttacker(vegeta.Client(newClient(transportUntil(ctx))), vegeta.MaxBody(maxReply))
	results := attacker.Attack(d.target, d, 0, load.Name)
	var (
		router   sync.WaitGroup
		writeErr error
	)
	router.Go(func() { writeErr = d.route(results, load.Results) })
	err := buyers(d)
	close(d.wanted)
	router.Wait()
	return d.calls, errors.Join(err, d.err, writeErr)
}

// transportUntil closes its connections with ctx, which is the only way to interrupt Vegeta.
func transportUntil(ctx context.Context) *http.Transport {
	return &http.Transport{
		MaxIdleConnsPerHost: MaxConnections,
		DisableCompression:  true,
		DialContext: func(_ context.Context, network, address string) (net.Conn, error) {
			conn, err := (&net.Dialer{Timeout: requestTimeout}).DialContext(ctx, network, address)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = conn.Close() })
			}
			return conn, err
		},
	}
}

// Pace implements vegeta.Pacer.
func (d *driver) Pace(time.Duration, uint64) (wait time.Duration, stop bool) {
	target, more := <-d.wanted
	if more {
		d.paced <- target
	}
	return 0, !more
}

// Rate implements vegeta.Pacer. The buyers set the rate.
func (*driver) Rate(time.Duration) float64 { return 0 }

func (d *driver) target(t *vegeta.Target) error {
	*t = <-d.paced
	return nil
}

func (d *driver) route(results <-chan *vegeta.Result, file io.Writer) (err error) {
	encode := vegeta.NewEncoder(file)
	for result := range results {
		url, number, _ := strings.Cut(result.URL, "#")
		if file != nil && err == nil {
			brief := *result
			brief.URL, brief.Body, brief.Headers = url, nil, nil
			err = encode(&brief)
		}
		d.mu.Lock()
		buyer := d.waiting[number]
		delete(d.waiting, number)
		d.mu.Unlock()
		buyer <- result
	}
	return err
}

// exchange sends one request to the next instance in turn, as a load balancer would.
func (d *driver) exchange(instances []string, path string, target vegeta.Target) *vegeta.Result {
	turn := d.turn.Add(1)
	number := strconv.FormatUint(turn, 10)
	target.URL = instances[turn%uint64(len(instances))] + path + "#" + number

	result := make(chan *vegeta.Result, 1)
	d.mu.Lock()
	d.waiting[number] = result
	d.mu.Unlock()
	d.wanted <- target
	return <-result
}

const (
	firstRetry = 50 * time.Millisecond
	lastRetry  = time.Second
)

// do sends a call until it gets a decision or patience runs out, always with the same key.
func (d *driver) do(ctx context.Context, call Call, instances []string, path, body string) *Call {
	c := &call
	signer := c.Caller
	if c.Kind == Transfer {
		signer = admin // one payer sending them all would meet the limit on a buyer's rate
	}
	bearer, err := d.shop.bearer(signer)
	header := http.Header{"Authorization": {bearer}, "Content-Type": {"application/json"}}
	if c.Key != "" {
		// In lower case, or net/http would resend the request by itself and hide an attempt in doubt.
		header["idempotency-key"] = []string{c.Key}
	}
	for pause := firstRetry; err == nil; pause = min(2*pause, lastRetry) {
		c.record(d.exchange(instances, path, vegeta.Target{Method: http.MethodPost, Header: header, Body: []byte(body)}))
		if !c.worthRetrying() || c.Latency() >= d.patience || !sleep.For(ctx, pause/2+rand.N(pause/2)) {
			break
		}
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.calls = append(d.calls, c)
	if err != nil {
		d.err = err
	} else if d.observe != nil {
		d.observe(c)
	}
	return c
}

func (c *Call) record(result *vegeta.Result) {
	if c.Attempts++; c.Attempts == 1 {
		c.Sent = result.Timestamp
	}
	c.LastSent, c.Received, c.Status = result.Timestamp, result.End(), int(result.Code)

	var body reply
	_ = json.Unmarshal(result.Body, &body) // a success without an id fails the audit
	if c.Code = body.Code; c.Code == "" {
		c.Code = result.Error
	}
	if c.Won() {
		c.ID = body.ID
	}
	c.Replayed = result.Headers.Get("Idempotent-Replayed") == "true"
	c.InDoubt = c.InDoubt || c.doubtful()
}
