package lockurl_test

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/lockurl"
)

// tryThrough locks a name through a URL, and keeps it until the test ends.
func tryThrough(t *testing.T, url, name string, want error) {
	t.Helper()
	locker, err := lockurl.Open(t.Context(), url)
	if err == nil {
		t.Cleanup(func() { _ = locker.Close() })
		_, err = locker.TryLock(t.Context(), name)
	}
	if !errors.Is(err, want) || strings.Contains(fmt.Sprint(err), "hunter") {
		t.Errorf("%s: got %v, want %v", url, err, want)
	}
}

func TestBadURLsNameTheCauseAndNoPassword(t *testing.T) {
	for url, cause := range map[string]string{
		"":                                        "no scheme",
		"root:hunter2@127.0.0.1:1":                "no scheme",
		"reddis://:hunter2@127.0.0.1:1":           `unknown scheme "reddis"`,
		"redis://":                                "host is missing",
		"redis://:hunter2@127.0.0.1:port":         "check the ports",
		"redis://:hunter2@127.0.0.1:70000":        "1 to 65535",
		"redis://:hunter/2@127.0.0.1:1":           "percent-encode",
		"redis://:hunter#2@127.0.0.1:1":           "percent-encode",
		"redis://:hunter?2@127.0.0.1:1":           "percent-encode",
		"redis://u:1,hunter/2@127.0.0.1:1":        "percent-encode",
		"redis://hunter2@127.0.0.1:port":          "check the ports",
		"redis://127.0.0.1:1/zero":                "database number",
		"redis://127.0.0.1:1?colour=red":          "colour",
		"redis://127.0.0.1:1?replicas=-1":         "replicas",
		"redis://127.0.0.1:1?a=1;tls=true":        "separate them with &",
		"redis://127.0.0.1:1?namespace=":          "a namespace is",
		"rediss://127.0.0.1:1?tls=false":          "cannot be false",
		"rediss://127.0.0.1:1?tls_ca=missing.pem": "tls_ca",
		"redis://127.0.0.1:1,127.0.0.1:2":         "takes one host",
		"redis+sentinel://127.0.0.1:1":            "name is missing",
		"redis+cluster://127.0.0.1:1/3":           "only database 0",
		"redlock://127.0.0.1:1,127.0.0.1:2":       "at least three",
		"redlock://127.0.0.1:1,,127.0.0.1:2":      "host is missing",

		"redlock://127.0.0.1:1,127.0.0.1:2,127.0.0.1:1": "listed twice",
	} {
		_, err := lockurl.New(url)
		if text := fmt.Sprint(err); !errors.Is(err, lockkit.ErrInvalid) || !strings.Contains(text, cause) || strings.Contains(text, "hunter") {
			t.Errorf("%q: got %v, want an error about %q", url, err, cause)
		}
	}
}

func TestOpenProbesAndNewDoesNot(t *testing.T) {
	t.Parallel()
	proxy, url := sandboxtest.Proxy(t, sandboxtest.Topology(t, sandbox.StartMiniredis).URL)
	proxy.Refuse()
	tryThrough(t, url, "a", lockkit.ErrUnavailable)
	locker, err := lockurl.New(url)
	if err != nil {
		t.Fatal(err)
	}
	defer locker.Close()
	proxy.Heal()
	if _, err := locker.Lock(t.Context(), "a"); err != nil {
		t.Fatal(err)
	}
	tryThrough(t, " Local\n", "a", nil)
}

func TestNamespacesKeepNamesApart(t *testing.T) {
	t.Parallel()
	url := sandboxtest.Topology(t, sandbox.StartMiniredis).URL
	for _, name := range []string{"a", strings.Repeat("a", lockkit.MaxNameLength)} {
		tryThrough(t, url, name, nil)
		tryThrough(t, url+"?namespace=one", name, nil)
		tryThrough(t, url+"?namespace=two", name, nil)
		tryThrough(t, url+"?namespace=one", name, lockkit.ErrBusy)
	}
}

func TestRedisURLWithPasswordAndTLS(t *testing.T) {
	t.Parallel()
	port, err := sandbox.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(port.Release)
	certificate, key := sandboxtest.Certificate(t)
	server := sandboxtest.Private(t, sandbox.StartRedis, `requirepass hunter@2,/`, "user ada on >hunter3 ~* &* +@all",
		fmt.Sprint("tls-port ", port.Number), "tls-cert-file "+certificate, "tls-key-file "+key, "tls-ca-cert-file "+certificate)
	password := url.QueryEscape("hunter@2,/")
	files := "?" + url.Values{"tls_ca": {certificate}, "tls_cert": {certificate}, "tls_key": {key}}.Encode()

	tryThrough(t, "redis://:"+password+"@"+server.Addr, "a", nil)
	tryThrough(t, " REDIS://"+password+"@"+server.Addr+"/0 ", "a", lockkit.ErrBusy)
	tryThrough(t, "rediss://ada:hunter3@"+port.Addr+files, "a", lockkit.ErrBusy)
	tryThrough(t, "redis://ada:hunter3@"+server.Addr+"/1", "a", nil)
	tryThrough(t, "redis://ada:hunter4@"+server.Addr, "a", lockkit.ErrUnavailable)
	tryThrough(t, "rediss://ada:hunter3@"+port.Addr, "a", lockkit.ErrUnavailable) // an unknown authority
}

func TestRedisTopologyURLs(t *testing.T) {
	t.Parallel()
	sentinel := sandboxtest.Topology(t, sandbox.StartSentinel)
	tryThrough(t, sentinel.URL, "a", nil)
	tryThrough(t, "redis+sentinel://"+strings.Join(sentinel.Sentinels.Addrs(), ", ")+"?master_name="+sandbox.SentinelMaster, "a", lockkit.ErrBusy)
	tryThrough(t, sentinel.URL+"/1", "a", nil)
	tryThrough(t, sentinel.URL+"?replicas=3", "b", lockkit.ErrUnavailable)

	redlock := func(ctx context.Context) (*sandbox.Group, error) { return sandbox.StartRedlock(ctx, 3) }
	for _, group := range []*sandbox.Group{sandboxtest.Topology(t, sandbox.StartRedisCluster), sandboxtest.Topology(t, redlock)} {
		tryThrough(t, group.URL, "a", nil)
		tryThrough(t, group.URL, "a", lockkit.ErrBusy)
	}
}
