package lockurl

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/seckill/seckill/internal/storeurl"
)

const schemeHint = "use local, or a URL that starts with redis://, rediss://, redis+sentinel://, redis+cluster://, redlock://, zk://, etcd:// or mysql://"

// A target is a parsed lock URL. Its URL.Host is the first of its hosts.
type target struct {
	*url.URL
	hosts []*url.URL
	lease time.Duration
}

// parse reads a URL whose host may be a list, which net/url alone does not.
func parse(raw string, lease time.Duration) (target, error) {
	scheme, rest, ok := strings.Cut(strings.TrimSpace(raw), "://")
	if !ok || strings.ContainsAny(scheme, ":@") {
		return target{}, errors.New("no scheme: " + schemeHint)
	}
	end := strings.IndexAny(rest+"/", "/?#")
	start := strings.LastIndex(rest[:end], "@") + 1
	t := target{lease: lease}
	for host := range strings.SplitSeq(rest[start:end], ",") {
		// Each host is parsed within the whole URL, which shows up a password that was taken for a host.
		parsed, err := storeurl.Parse(scheme + "://" + rest[:start] + strings.TrimSpace(host) + rest[end:])
		if err != nil {
			return target{}, errors.New("it cannot be read: check the ports, and percent-encode any of / ? # % in the password")
		}
		if parsed.Hostname() == "" {
			return target{}, errors.New("a host is missing")
		}
		if port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "1"), 10, 16); err != nil || port == 0 {
			return target{}, errors.New("a port is from 1 to 65535")
		}
		t.hosts = append(t.hosts, parsed)
	}
	t.URL = t.hosts[0]
	// URL.Query would silently drop what it cannot read, and that might be tls=true.
	if _, err := url.ParseQuery(t.RawQuery); err != nil {
		return target{}, errors.New("the parameters cannot be read: separate them with &, and percent-encode any ; or % in a value")
	}
	return t, nil
}

// addresses returns every host as host:port.
func (t target) addresses(defaultPort string) []string {
	addresses := make([]string, len(t.hosts))
	for i, host := range t.hosts {
		addresses[i] = net.JoinHostPort(host.Hostname(), cmp.Or(host.Port(), defaultPort))
	}
	return addresses
}
