package suite

import (
	"encoding/json/v2"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"time"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/refusal"
)

// routes sends each part of the API to its service, and everything else to the page.
func routes(f *fleet.Fleet, page http.Handler) http.Handler {
	transport := &http.Transport{MaxIdleConnsPerHost: 1024, IdleConnTimeout: 10 * time.Second, DisableCompression: true}
	orders, inventory, payment := balance(transport, f.Orders...), balance(transport, f.Inventories...), balance(transport, f.Payments...)

	mux := http.NewServeMux()
	for path, service := range map[string]http.Handler{
		"/v1": orders, "/v1/products": inventory, "/v1/accounts": payment, "/v1/transfers": payment,
		"/healthz": orders, "/readyz": orders, "/openapi.json": orders,
	} {
		mux.Handle(path, service)
		mux.Handle(path+"/", service)
	}
	for _, instance := range f.All() {
		mux.Handle("/"+instance.Name+"/metrics", http.StripPrefix("/"+instance.Name, balance(transport, instance)))
	}
	mux.Handle("/", page)
	return mux
}

// balance passes requests to the instances in turn.
func balance(transport http.RoundTripper, instances ...*fleet.Instance) http.Handler {
	var turn atomic.Uint64
	return &httputil.ReverseProxy{
		Transport: transport,
		Rewrite: func(r *httputil.ProxyRequest) {
			instance := instances[turn.Add(1)%uint64(len(instances))]
			r.Out.URL.Scheme, r.Out.URL.Host, _ = strings.Cut(instance.URL, "://")
			r.Out.URL.RawQuery = r.In.URL.RawQuery // the proxy would drop a malformed filter, which the service should refuse
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) {
			w.Header().Set("Retry-After", "1")
			writeProblem(w, http.StatusServiceUnavailable, refusal.OutcomeUnknown,
				"the service did not answer; repeat the request, with the same Idempotency-Key, to learn its outcome")
		},
	}
}

// writeProblem gives the gateway's own errors the form of the services'.
func writeProblem(w http.ResponseWriter, status int, code refusal.Code, detail string) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(status)
	_ = json.MarshalWrite(w, map[string]any{ // fails only if the client has gone
		"type": "about:blank", "title": http.StatusText(status), "status": status, "code": code, "detail": detail,
	})
}
