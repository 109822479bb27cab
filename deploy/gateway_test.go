package deploy_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
)

// gatewayRig is the real nginx in front of stand-ins that note what reaches them.
type gatewayRig struct {
	*stack
	upstreams map[string]*httptest.Server

	mu      sync.Mutex
	arrived []string // "order POST /v1/orders"
	hangUps int      // the next so many requests are read and never answered

	stalled, resumed chan struct{} // for requests with stallHeader
	resume           func()
}

func newGatewayRig(t *testing.T) *gatewayRig {
	t.Helper()
	rig := &gatewayRig{stack: newStack(t), upstreams: map[string]*httptest.Server{}}
	rig.stalled, rig.resumed = make(chan struct{}, placesInAll), make(chan struct{})
	rig.resume = sync.OnceFunc(func() { close(rig.resumed) })
	for name := range rig.project.Services["gateway"].DependsOn {
		listener, err := net.Listen("tcp", rig.addrs[name+":8080"])
		must(t, err)
		kind := rig.project.Services[name].Command[1]
		upstream := &httptest.Server{Listener: listener, Config: &http.Server{Handler: rig.standIn(kind)}}
		upstream.Start()
		t.Cleanup(upstream.Close)
		rig.upstreams[name] = upstream
	}
	t.Cleanup(rig.resume)
	must(t, rig.start(t.Context(), "gateway"))
	return rig
}

func (g *gatewayRig) standIn(kind string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get(stallHeader) != "" {
			g.stalled <- struct{}{}
			<-g.resumed
			_, _ = w.Write(body)
			return
		}
		g.mu.Lock()
		defer g.mu.Unlock()
		g.arrived = append(g.arrived, kind+" "+r.Method+" "+r.RequestURI)
		if g.hangUps > 0 {
			g.hangUps--
			panic(http.ErrAbortHandler)
		}
	}
}

func (g *gatewayRig) hangUpOnce() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hangUps = 1
}

// expect sends a request, and checks the reply and everything that reached an instance.
func (g *gatewayRig) expect(port, method, path, body string, want answer, arrived ...string) {
	g.t.Helper()
	got := send(g.t, method, g.url("gateway:"+port)+path, body)
	got.Detail = ""
	g.mu.Lock()
	defer g.mu.Unlock()
	if got != want || !slices.Equal(g.arrived, arrived) {
		g.t.Errorf("%s %s: got %+v and %q arrived; want %+v and %q", method, path, got, g.arrived, want, arrived)
	}
	g.arrived = nil
}

type answer struct {
	Status       int
	Code, Detail string
	RetryAfter   string
}

func send(t *testing.T, method, url, body string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	must(t, err)
	request.Close = true // on a used connection, Go's client might resend by itself
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	got := answer{Status: response.StatusCode, RetryAfter: response.Header.Get("Retry-After")}
	if response.Header.Get("Content-Type") == "application/problem+json" {
		must(t, json.Unmarshal(text, &got))
	}
	return got
}

func TestTheGatewayPassesPathsAsTheyWereSent(t *testing.T) {
	t.Parallel()
	rig := newGatewayRig(t)
	for path, kind := range map[string]string{
		"/v1/products":                           "inventory",
		"/v1/products/%E7%A7%92%E6%9D%80":        "inventory",
		"/v1/products/50%25%20off%3F":            "inventory",
		"/v1/products/%2E%2E":                    "inventory",
		"/v1/seckill/a+b%2Bc":                    "order",
		"/v1/orders?buyer_id=auth0%7Ca%2Bb@c":    "order",
		"/v1/accounts/shop%2Fsales/entries":      "payment",
		"/v1/accounts/x%2F..%2F..%2Fproducts%2F": "payment",
	} {
		rig.expect("8080", "GET", path, "", answer{Status: 200}, kind+" GET "+path)
		for _, body := range []string{"", "{}"} {
			rig.expect("8080", "POST", path, body, answer{Status: 200}, kind+" POST "+path)
		}
	}
}

func TestTheGatewayKeepsInternalPathsInside(t *testing.T) {
	t.Parallel()
	rig := newGatewayRig(t)
	for _, path := range []string{
		"/", "/index.html", "/metrics", "/%6Detrics", "/metrics/../v1/orders", "/v1/ordersx", "/buy", "/await-body/", "/nothing",
		"/v1/charges", "/v1/charges?x=/v1/accounts", "/v1/charges/1/refund", "/v1/charges/..%2Faccounts/refund",
	} {
		for _, method := range []string{"GET", "POST"} {
			rig.expect("8080", method, path, "", answer{Status: 404, Code: "not_found"})
		}
	}
	rig.expect("8090", "GET", "/metrics", "", answer{Status: 404})
}

func TestTheGatewayResendsOnlyWhatIsSafeToRepeat(t *testing.T) {
	t.Parallel()
	unknown := answer{Status: 503, Code: "outcome_unknown", RetryAfter: "1"}
	for name, test := range map[string]struct {
		port, method, path, kind string
		want                     answer
		arrivals                 int
	}{
		"an order":   {"8080", "POST", "/v1/orders", "order", unknown, 1},
		"a transfer": {"8080", "POST", "/v1/transfers", "payment", unknown, 1},
		"an edit":    {"8080", "PATCH", "/v1/products/p", "inventory", unknown, 1},
		"a read":     {"8080", "GET", "/v1/orders", "order", answer{Status: 200}, 2},
		"a charge":   {"8090", "POST", "/v1/charges", "payment", answer{Status: 200}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			rig := newGatewayRig(t)
			arrival := []string{test.kind + " " + test.method + " " + test.path}
			for range 10 { // so that the failure hits a kept connection, which nginx is keener to retry
				rig.expect(test.port, test.method, test.path, "{}", answer{Status: 200}, arrival...)
			}
			rig.hangUpOnce()
			rig.expect(test.port, test.method, test.path, "{}", test.want, slices.Repeat(arrival, test.arrivals)...)
		})
	}
}

func TestTheGatewayGoesAroundInstancesThatAreDown(t *testing.T) {
	t.Parallel()
	rig := newGatewayRig(t)
	rig.upstreams["order-1"].Close()
	rig.upstreams["order-2"].Close()
	for range 6 {
		rig.expect("8080", "POST", "/v1/orders", "{}", answer{Status: 200}, "order POST /v1/orders")
	}
}

func TestTheGatewayHasTheServicesBodyLimit(t *testing.T) {
	t.Parallel()
	rig := newGatewayRig(t)
	largest := strings.Repeat(" ", 64<<10)
	rig.expect("8080", "POST", "/v1/orders", largest+" ", answer{Status: 413, Code: "invalid_request"})
	rig.expect("8080", "POST", "/v1/orders", largest, answer{Status: 200}, "order POST /v1/orders")
}
