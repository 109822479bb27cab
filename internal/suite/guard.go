package suite

import (
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/seckill/seckill/internal/refusal"
)

// Guard keeps other web sites from using a handler on loopback through the user's browser.
// Programs such as curl pass, as do the handler's own pages.
func Guard(next http.Handler) http.Handler {
	origins := http.NewCrossOriginProtection()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// A page that cannot be framed cannot have its buttons put under someone else's.
		w.Header().Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'none'; base-uri 'none'")
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch {
		// A site that has pointed its own name at loopback is same-origin to the browser, but still sends that name.
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()):
			writeProblem(w, http.StatusForbidden, refusal.Forbidden, "the Host must be localhost or a loopback address")
		case origins.Check(r) != nil:
			writeProblem(w, http.StatusForbidden, refusal.Forbidden, "a page from another origin may not change anything here")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && address.IsLoopback()
}

func requireLoopback(listen string) error {
	if host, _, err := net.SplitHostPort(listen); err != nil || !isLoopback(host) {
		return fmt.Errorf("--listen must be a loopback host and a port, such as 127.0.0.1:8080, not %q; to serve a network, use `seckill serve`", listen)
	}
	return nil
}
