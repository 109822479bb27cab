package traffic_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/seckill/seckill/internal/token"
	"github.com/seckill/seckill/loadtest/traffic"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// mockShop has two order instances that share a handler, which is told the buyer.
func mockShop(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, buyer string)) traffic.Shop {
	t.Helper()
	signer, err := token.NewSigner([]byte(strings.Repeat("s", token.MinSecretBytes)))
	if err != nil {
		t.Fatal(err)
	}
	shop := traffic.Shop{Signer: signer}
	for range 2 {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			who, err := signer.Verify(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
			if err != nil {
				t.Error(err)
			}
			handle(w, r, who.Subject)
		}))
		t.Cleanup(server.Close)
		shop.Orders = append(shop.Orders, server.URL)
	}
	return shop
}

func sale(buyers int) traffic.Load {
	return traffic.Load{Scenario: traffic.Seckill, Subject: "mug", Stock: 1000, Buyers: buyers, Connections: 8, Patience: time.Minute}
}

func TestEachBuyerIsDistinctAndGetsTheirOwnReply(t *testing.T) {
	var buyers, perHost sync.Map
	var now, over atomic.Int64
	shop := mockShop(t, func(w http.ResponseWriter, r *http.Request, buyer string) {
		if _, seen := buyers.LoadOrStore(buyer, true); seen {
			t.Errorf("%s came twice", buyer)
		}
		perHost.Store(r.Host, true)
		if now.Add(1) > 8 {
			over.Add(1)
		}
		now.Add(-1)
		fmt.Fprintf(w, `{"id":%q}`, buyer)
	})
	calls, err := sale(500).Run(t.Context(), shop)
	if err != nil || len(calls) != 500 || over.Load() > 0 {
		t.Fatalf("%d calls, %d beyond the connections, %v", len(calls), over.Load(), err)
	}
	if i := slices.IndexFunc(calls, func(c *traffic.Call) bool { return !c.Won() || c.ID != c.Caller }); i >= 0 {
		t.Errorf("%+v", calls[i])
	}
	for _, url := range shop.Orders {
		if _, used := perHost.Load(strings.TrimPrefix(url, "http://")); !used {
			t.Errorf("%s got nothing", url)
		}
	}
}

func TestRetriesKeepTheKeyAndOnlyDoubtIsRemembered(t *testing.T) {
	const hangUp = "hang up"
	for first, inDoubt := range map[string]bool{"busy": false, "outcome_unknown": true, hangUp: true} {
		var keys []string // one buyer at a time, and the mutex for the race detector
		var mu sync.Mutex
		shop := mockShop(t, func(w http.ResponseWriter, r *http.Request, _ string) {
			mu.Lock()
			defer mu.Unlock()
			// The third request finds a connection in use before, on which net/http would resend unasked.
			switch keys = append(keys, r.Header.Get("Idempotency-Key")); {
			case len(keys) != 3:
				fmt.Fprint(w, `{"id":"o"}`)
			case first == hangUp:
				panic(http.ErrAbortHandler)
			default:
				http.Error(w, `{"code":"`+first+`"}`, http.StatusServiceUnavailable)
			}
		})
		load := sale(3)
		load.Connections = 1
		calls, err := load.Run(t.Context(), shop)
		if err != nil {
			t.Fatal(err)
		}
		mu.Lock()
		if c := calls[2]; !c.Won() || c.Attempts != 2 || c.InDoubt != inDoubt || keys[2] == "" || keys[2] != keys[3] {
			t.Errorf("after %s: %+v with keys %q", first, c, keys)
		}
		mu.Unlock()
	}
}

func TestFixedRateDoesNotWaitForRepliesAndCancellingDoesNotEither(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var arrived atomic.Int64
	shop := mockShop(t, func(_ http.ResponseWriter, r *http.Request, _ string) {
		if arrived.Add(1) == 50 {
			cancel()
		}
		<-r.Context().Done()
	})
	load := sale(1_000_000)
	load.Rate = 500
	began := time.Now()
	calls, err := load.Run(ctx, shop)
	if !errors.Is(err, context.Canceled) || slices.ContainsFunc(calls, func(c *traffic.Call) bool { return c.Attempts > 1 }) {
		t.Errorf("%d calls, %v", len(calls), err)
	}
	if least := 49 * time.Second / 500; time.Since(began) < least {
		t.Errorf("50 buyers came in under %v", least)
	}
}
