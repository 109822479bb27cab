package loadtest

import (
	"errors"
	"net"
	"regexp"
	"strings"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/fleet"
)

// storeURL splits a URL around its hosts, of which a lock store's can have several.
var storeURL = regexp.MustCompile(`^([^:]+://)(.*@)?([^/?]*)(.*)$`)

// displayURL is a URL's scheme and hosts alone.
func displayURL(url string) string { return storeURL.ReplaceAllString(url, "$1$3") }

// withParameter sets a query parameter, which replaces any that the URL has by that name.
func withParameter(url, name, value string) string {
	base, query, _ := strings.Cut(url, "?")
	parameters := []string{name + "=" + value}
	for parameter := range strings.SplitSeq(query, "&") {
		if parameter != "" && !strings.HasPrefix(parameter, name+"=") {
			parameters = append(parameters, parameter)
		}
	}
	return base + "?" + strings.Join(parameters, "&")
}

// proxiable says why a proxy cannot stand in for the hosts of a URL, if it cannot.
func proxiable(url string) error {
	parts := storeURL.FindStringSubmatch(strings.ToLower(url))
	switch {
	case parts == nil:
		return nil // a private server
	case strings.Contains(parts[1], "+"):
		return errors.New("Sentinel and Cluster tell clients the nodes' own addresses, which leads them around a proxy") //nolint:staticcheck // a name
	case parts[1] == "rediss://" || strings.Contains(parts[4], "tls"):
		return errors.New("a TLS connection cannot be led through a proxy")
	}
	for host := range strings.SplitSeq(parts[3], ",") {
		if _, _, err := net.SplitHostPort(host); err != nil {
			return errors.New("a proxy needs the port of " + host + " spelt out")
		}
	}
	return nil
}

// A network is the proxies that faults act on. Each instance has its own to the lock store.
type network struct {
	// wantLock and wantOthers say which connections to lead through proxies.
	wantLock, wantOthers bool

	lock              map[string][]*faultproxy.Proxy
	database, payment []*faultproxy.Proxy
}

// reroute is the fleet's Adjust.
func (n *network) reroute(instance string, s *fleet.Settings) error {
	if n.wantLock {
		var proxies []*faultproxy.Proxy
		err := interpose(&s.Lock, &proxies)
		if n.lock[instance] = proxies; err != nil {
			return err
		}
	}
	if !n.wantOthers {
		return nil
	}
	return errors.Join(interpose(&s.Database, &n.database), interpose(&s.Payment, &n.payment))
}

// interpose replaces each host of a URL with a new proxy to it. It leaves alone what has no host.
func interpose(url *string, proxies *[]*faultproxy.Proxy) error {
	parts := storeURL.FindStringSubmatch(*url)
	if parts == nil {
		return nil
	}
	hosts := strings.Split(parts[3], ",")
	for i, host := range hosts {
		proxy, err := faultproxy.New(host)
		if err != nil {
			return err
		}
		*proxies, hosts[i] = append(*proxies, proxy), proxy.Addr()
	}
	*url = parts[1] + parts[2] + strings.Join(hosts, ",") + parts[4]
	return nil
}

func (n *network) lockProxies() (all []*faultproxy.Proxy) {
	for _, proxies := range n.lock {
		all = append(all, proxies...)
	}
	return all
}

func (n *network) close() {
	for _, proxies := range [][]*faultproxy.Proxy{n.lockProxies(), n.database, n.payment} {
		for _, proxy := range proxies {
			proxy.Close()
		}
	}
}
