package suite

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/seckill/seckill/internal/fleet"
)

func echo(name string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, name, " ", r.URL.RequestURI()) }
}

func TestTheGatewayPassesEachPathUnchangedToItsService(t *testing.T) {
	instance := func(name string) *fleet.Instance {
		server := httptest.NewServer(echo(name))
		t.Cleanup(server.Close)
		return &fleet.Instance{Name: name, URL: server.URL}
	}
	gateway := routes(&fleet.Fleet{
		Orders:      []*fleet.Instance{instance("order-1"), instance("order-2")},
		Inventories: []*fleet.Instance{instance("inventory-1")},
		Payments:    []*fleet.Instance{instance("payment-1")},
	}, echo("page"))
	get := func(path string) string {
		reply := httptest.NewRecorder()
		gateway.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
		return reply.Body.String()
	}

	for path, service := range map[string]string{
		"/v1/products": "inventory", "/v1/products/a+b@%E9%9E%8B/movements": "inventory",
		"/v1/accounts/shop%2Fsales": "payment", "/v1/transfers": "payment",
		"/v1/seckill/x": "order", "/v1/orders?status=paid;x": "order", "/v1/reports": "order", "/readyz": "order", "/openapi.json": "order",
		"/v1/charges": "order", // which does not know it: only services may charge
		"/":           "page", "/live/state": "page",
	} {
		if got := get(path); !strings.HasPrefix(got, service) || !strings.HasSuffix(got, " "+path) {
			t.Errorf("%s should reach %s as it is, got %q", path, service, got)
		}
	}
	if first, second := get("/v1/orders"), get("/v1/orders"); first == second {
		t.Errorf("two requests in a row both got %q", first)
	}
	if got := get("/order-2/metrics"); got != "order-2 /metrics" {
		t.Errorf("the metrics of order-2: %q", got)
	}
}

func TestTheGuardLetsInOnlyProgramsAndItsOwnPages(t *testing.T) {
	for _, c := range []struct {
		who, method, host, origin, site string
		want                            int
	}{
		{"curl", "POST", "127.0.0.1:8080", "", "", 200},
		{"curl over IPv6", "POST", "[::1]:8080", "", "", 200},
		{"curl on port 80", "POST", "LocalHost", "", "", 200},
		{"its own page", "POST", "localhost:8080", "http://localhost:8080", "same-origin", 200},
		{"a link from elsewhere", "GET", "localhost:8080", "", "cross-site", 200},
		{"another site", "POST", "localhost:8080", "https://shop.example", "cross-site", 403},
		{"another site, in an old browser", "PATCH", "localhost:8080", "https://shop.example", "", 403},
		{"another port", "POST", "localhost:8080", "http://localhost:3000", "same-site", 403},
		{"a sandboxed frame", "POST", "localhost:8080", "null", "", 403},
		{"a rebound name", "POST", "shop.example:8080", "http://shop.example:8080", "same-origin", 403},
		{"a rebound name that only reads", "GET", "shop.example:8080", "", "same-origin", 403},
		{"a name that looks local", "GET", "127.0.0.1.shop.example", "", "", 403},
		{"the wildcard address", "GET", "0.0.0.0:8080", "", "", 403},
	} {
		request := httptest.NewRequest(c.method, "/", nil)
		request.Host, request.Header = c.host, http.Header{"Origin": {c.origin}, "Sec-Fetch-Site": {c.site}}
		reply := httptest.NewRecorder()
		Guard(echo("inside")).ServeHTTP(reply, request)
		if reply.Code != c.want || strings.Contains(reply.Body.String(), "inside") != (c.want == 200) {
			t.Errorf("%s: got %d %s, want %d", c.who, reply.Code, reply.Body, c.want)
		}
	}
}

func TestOnlyALoopbackAddressIsListenedOn(t *testing.T) {
	for listen, allowed := range map[string]bool{
		"127.0.0.1:0": true, "localhost:8080": true, "[::1]:8080": true,
		":8080": false, "0.0.0.0:8080": false, "[::]:8080": false, "shop.example:80": false, "localhost": false,
	} {
		if err := requireLoopback(listen); (err == nil) != allowed {
			t.Errorf("%s: %v", listen, err)
		}
	}
}
