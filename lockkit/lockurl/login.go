package lockurl

import (
	"crypto/tls"
	"errors"
	"fmt"
	"strings"
)

// A login is how a client of ZooKeeper or etcd identifies itself and its server.
type login struct {
	user, password string
	tls            *tls.Config
}

// login reads a URL that may have no parameters but those of TLS.
func (t target) login() (l login, err error) {
	query := t.Query()
	if l.tls, err = takeTLS(query, false); err != nil {
		return login{}, err
	}
	for name := range query {
		return login{}, fmt.Errorf("unknown parameter %q: %s:// takes tls, tls_ca, tls_cert, tls_key and namespace", name, t.Scheme)
	}
	l.user = t.User.Username()
	l.password, _ = t.User.Password()
	if (l.user == "") != (l.password == "") {
		return login{}, errors.New("give both a user and a password, or neither")
	}
	return l, nil
}

// root is the URL's path, or "" for the back end's default.
func (t target) root() string { return strings.TrimRight(t.Path, "/") }
