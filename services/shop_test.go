package services_test

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/lockurl"
)

func TestMain(m *testing.M) {
	// Most of these tests wait for a lease or a tick, so more of them fit than there are cores.
	if err := flag.Set("test.parallel", "8"); err != nil {
		panic(err)
	}
	sandboxtest.Main(m)
}

// unlimited is for tests in which one buyer does the work of many.
const unlimited = "--buyer-rate=0"

// patience is how long a test waits for something that must happen.
const patience = time.Minute

// setup says how a shop differs from the usual: two order services, one of each other, and the default flags.
type setup struct {
	orders, payments int
	database, lock   string
	flags            []string
	// adjust changes how one instance is started.
	adjust func(name string, settings *fleet.Settings)
	// damaged says that the test breaks the data itself, so the audit and the log will complain.
	damaged bool
}

// shop is a running deployment, as one test sees it. When the test that opened it
// ends, its services must stop cleanly, its log must be clean, and its rows must pass the audit.
type shop struct {
	*testing.T
	*deployment
}

type deployment struct {
	*fleet.Fleet
	db      *sql.DB
	lockURL string
	log     logBook
	client  *http.Client
	serial  atomic.Int64 // for unique names
	turn    atomic.Int64 // for spreading requests over instances
}

func open(t *testing.T, want setup) shop {
	t.Helper()
	if want.database == "" {
		want.database = sandboxtest.Database(t)
	}
	if want.lock == "" {
		want.lock = redis(t).URL
	}
	s := shop{t, &deployment{
		lockURL: want.lock,
		client:  &http.Client{Timeout: patience, Transport: &http.Transport{MaxIdleConnsPerHost: 1000}},
	}}
	db, err := database.Open(t.Context(), want.database, database.Options{})
	s.check(err)
	t.Cleanup(func() { _ = db.Close() })
	s.db = db.SQL

	config := fleet.Config{
		Binary: sandboxtest.Binary(t), Database: want.database, Lock: want.lock, Flags: want.flags, Log: &s.log,
		Orders: cmp.Or(want.orders, 2), Inventories: 1, Payments: cmp.Or(want.payments, 1),
		Adjust: func(name string, settings *fleet.Settings) error {
			settings.Env = []string{"GORACE=atexit_sleep_ms=0", "TZ=America/St_Johns"} // no test's times are in this zone
			if want.adjust != nil {
				want.adjust(name, settings)
			}
			return nil
		},
	}
	s.Fleet, err = fleet.Start(t.Context(), config)
	s.check(err)
	t.Cleanup(func() { s.close(want.damaged) })
	return s
}

// redis starts a lock store for one test: Redis, or else the embedded stand-in.
func redis(t *testing.T) *sandbox.Server {
	return sandboxtest.Topology(t, func(ctx context.Context) (*sandbox.Server, error) {
		server, err := sandbox.StartRedis(ctx, sandbox.Options{})
		if errors.Is(err, sandbox.ErrNotInstalled) {
			return sandbox.StartMiniredis(ctx)
		}
		return server, err
	})
}

// intercept puts a proxy in the way of a URL of an instance's settings.
func intercept(t *testing.T, url *string) (proxy *faultproxy.Proxy) {
	proxy, *url = sandboxtest.Proxy(t, *url)
	return proxy
}

// leak matches what no reply and no log line may hold: SQL, a stack trace or a token.
var leak = regexp.MustCompile(`\b(SELECT|INSERT INTO|UPDATE) |goroutine \d+|\.go:\d+|eyJ[\w-]{10,}\.`)

func (s shop) close(damaged bool) {
	s.client.CloseIdleConnections()
	if err := s.Close(); err != nil {
		s.Error(err)
	}
	for line := range strings.Lines(s.log.String()) {
		if !json.Valid([]byte(line)) || leak.MatchString(line) || strings.Contains(line, s.Secret) {
			s.Errorf("unfit for a log: %s", line)
		} else if !damaged && strings.Contains(line, `"status":500`) {
			s.Errorf("a request failed: %s", line)
		}
	}
	if !damaged {
		report, err := s.stores().Check(context.Background())
		if err != nil || len(report.Violations) > 0 {
			s.Errorf("the audit found %v, %v", report.Violations, err)
		}
	}
	if log := s.log.String(); s.Failed() {
		s.Logf("the end of the services' log:\n%s", log[max(0, len(log)-4000):])
	}
}

func (s shop) stores() audit.Stores { return audit.Stores{Shop: s.db, Payment: s.db} }

// run runs a subtest on the same deployment.
func (s shop) run(name string, test func(s shop)) {
	s.Run(name, func(t *testing.T) { test(shop{t, s.deployment}) })
}

func (s shop) check(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func equal[T comparable](s shop, what string, got, want T) {
	s.Helper()
	if got != want {
		s.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func (s shop) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("waited %v in vain: %s", patience, what)
		}
	}
}

// await waits for a proxy's trap to be sprung.
func (s shop) await(what string, happened <-chan struct{}) {
	s.Helper()
	select {
	case <-happened:
	case <-time.After(patience):
		s.Fatalf("waited %v in vain: %s", patience, what)
	}
}

// metric sums the samples whose lines begin with prefix, such as `seckill_degraded` or `seckill_requests_total{outcome="ok"`.
func (s shop) metric(prefix string, instances ...*fleet.Instance) (sum float64) {
	s.Helper()
	for _, instance := range instances {
		for line := range strings.Lines(s.send(nobody, "GET /metrics", nil, via(instance)).is("200").body) {
			if words := strings.Fields(line); strings.HasPrefix(line, prefix) {
				sum += must(strconv.ParseFloat(words[len(words)-1], 64))
			}
		}
	}
	return sum
}

// hold takes a lock of the shop's as another instance would, until release or the end of the test.
func (s shop) hold(name string) (release func()) {
	s.Helper()
	locker, err := lockurl.New(s.lockURL, lockkit.WithLease(patience))
	s.check(err)
	release = func() { _ = locker.Close() }
	s.Cleanup(release)
	_, err = locker.Lock(s.Context(), name)
	s.check(err)
	return release
}

// logBook gathers the log of every instance.
type logBook struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *logBook) Write(lines []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(lines)
}

func (l *logBook) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// line returns the first line that holds all the parts, or "".
func (l *logBook) line(parts ...string) string {
	for line := range strings.Lines(l.String()) {
		if containsAll(line, parts...) {
			return line
		}
	}
	return ""
}

func containsAll(text string, parts ...string) bool {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return false
		}
	}
	return true
}
