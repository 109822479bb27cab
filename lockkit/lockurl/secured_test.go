package lockurl_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/lockurl"
)

const awkwardPassword = "s3cret/?#@ %:"

// A securedServer wants TLS, a client certificate, and the user "app" with awkwardPassword.
type securedServer struct {
	*testing.T
	cert, key string
}

func newSecuredServer(t *testing.T) securedServer {
	t.Parallel()
	cert, key := sandboxtest.Certificate(t)
	return securedServer{t, cert, key}
}

func (s securedServer) must(errs ...error) {
	s.Helper()
	if err := errors.Join(errs...); err != nil {
		s.Fatal(err)
	}
}

// admitsOnlyTheRightURL locks with everything right, and then with each thing wrong.
func (s securedServer) admitsOnlyTheRightURL(scheme, addr, path string) {
	lock := func(password string, query url.Values) error {
		u := url.URL{Scheme: scheme, User: url.UserPassword("app", password), Host: addr, Path: path, RawQuery: query.Encode()}
		locker, err := lockurl.Open(s.Context(), u.String())
		if err != nil {
			return err
		}
		return errors.Join(locker.Do(s.Context(), "name", func(context.Context) error { return nil }), locker.Close())
	}
	right := url.Values{"tls_ca": {s.cert}, "tls_cert": {s.cert}, "tls_key": {s.key}}
	err := lock(awkwardPassword, right)
	for deadline := time.Now().Add(30 * time.Second); err != nil && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		err = lock(awkwardPassword, right) // a server's first TLS handshake can be very slow
	}
	s.must(err)

	stranger, _ := sandboxtest.Certificate(s)
	for mistake, err := range map[string]error{
		"a wrong password":      lock("s3cret-wrong", right),
		"no TLS":                lock(awkwardPassword, nil),
		"no client certificate": lock(awkwardPassword, url.Values{"tls_ca": {s.cert}}),
		"another authority":     lock(awkwardPassword, url.Values{"tls_ca": {stranger}, "tls_cert": {s.cert}, "tls_key": {s.key}}),
	} {
		s.Logf("%s: %v", mistake, err)
		if !errors.Is(err, lockkit.ErrUnavailable) || strings.Contains(err.Error(), "s3cret") {
			s.Errorf("with %s: %v", mistake, err)
		}
	}
}

func TestZooKeeperWithPasswordAndTLS(t *testing.T) {
	s := newSecuredServer(t)
	cert, certErr := os.ReadFile(s.cert)
	key, keyErr := os.ReadFile(s.key)
	port, portErr := sandbox.ReservePort()
	keyStore := s.key + ".both.pem"
	s.must(certErr, keyErr, portErr, os.WriteFile(keyStore, append(key, cert...), 0o600))
	defer port.Release()
	sandboxtest.Private(t, sandbox.StartZooKeeper,
		"secureClientPortAddress=127.0.0.1", "secureClientPort="+strconv.Itoa(port.Number),
		"serverCnxnFactory=org.apache.zookeeper.server.NettyServerCnxnFactory",
		"ssl.keyStore.location="+keyStore, "ssl.trustStore.location="+s.cert)
	s.admitsOnlyTheRightURL("zk", port.Addr, "/apps/shop/")
}

func TestEtcdWithPasswordAndTLS(t *testing.T) {
	s := newSecuredServer(t)
	port, err := sandbox.ReservePort()
	s.must(err)
	defer port.Release()
	sandboxtest.Private(t, sandbox.StartEtcd,
		"--listen-client-urls=https://"+port.Addr, "--advertise-client-urls=https://"+port.Addr, "--bcrypt-cost=4",
		"--cert-file="+s.cert, "--key-file="+s.key, "--trusted-ca-file="+s.cert, "--client-cert-auth")

	pair, err := tls.LoadX509KeyPair(s.cert, s.key)
	s.must(err)
	trusted := x509.NewCertPool()
	trusted.AddCert(pair.Leaf)
	admin, err := clientv3.New(clientv3.Config{Endpoints: []string{port.Addr}, TLS: &tls.Config{RootCAs: trusted, Certificates: []tls.Certificate{pair}}})
	s.must(err)
	defer admin.Close()
	ctx := t.Context()
	for _, user := range []string{"root", "app"} {
		s.must(errorOf(admin.UserAdd(ctx, user, awkwardPassword)), errorOf(admin.RoleAdd(ctx, user)), errorOf(admin.UserGrantRole(ctx, user, user)))
	}
	s.must(errorOf(admin.RoleGrantPermission(ctx, "app", "/shop/", clientv3.GetPrefixRangeEnd("/shop/"), clientv3.PermissionType(clientv3.PermReadWrite))),
		errorOf(admin.AuthEnable(ctx)))
	s.admitsOnlyTheRightURL("etcd", port.Addr, "/shop")
}

func TestMySQLWithPasswordAndTLS(t *testing.T) {
	s := newSecuredServer(t)
	server := sandboxtest.Private(t, sandbox.StartMySQL, "--ssl-cert="+s.cert, "--ssl-key="+s.key, "--ssl-ca="+s.cert)
	admin, err := sql.Open("mysql", "root@tcp("+server.Addr+")/?multiStatements=true")
	s.must(err)
	defer admin.Close()
	s.must(errorOf(admin.Exec(fmt.Sprintf(`CREATE DATABASE shop;
		CREATE USER app@'127.0.0.1' IDENTIFIED BY '%s' REQUIRE X509;
		GRANT ALL ON shop.* TO app@'127.0.0.1'`, awkwardPassword))))
	s.admitsOnlyTheRightURL("mysql", server.Addr, "/shop")
}

func errorOf[T any](_ T, err error) error { return err }

func TestMistakesInZooKeeperEtcdAndMySQLURLsAreNamed(t *testing.T) {
	unused, err := sandbox.ReservePort()
	if err != nil {
		t.Fatal(err)
	}
	defer unused.Release()
	for raw, cause := range map[string]string{
		"zk://HOST/root?tsl=true":       `unknown parameter "tsl"`,
		"zk://HOST/%F0%9F%94%92":        "does not allow",
		"etcd://:s3cret@HOST":           "both a user and a password",
		"mysql://u:s3cret@HOST":         "name the database",
		"mysql://u@HOST/db?mode=column": "table or row",
		"mysql://u@HOST,HOST/db":        "one host",
	} {
		_, err := lockurl.New(strings.ReplaceAll(raw, "HOST", unused.Addr))
		if !errors.Is(err, lockkit.ErrInvalid) || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", raw, err)
		}
	}
}
