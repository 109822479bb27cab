package storeurl

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"

	"github.com/go-sql-driver/mysql"
)

// Parse is url.Parse with an error that quotes no part of a password.
func Parse(raw string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || strings.Contains(parsed.Path+parsed.Fragment, "@") || strayAt(parsed) {
		return nil, fmt.Errorf("%q is not a valid URL: check the port, and percent-encode any of / ? # %% in the password", Redact(raw))
	}
	return parsed, nil
}

// strayAt reports a "?" in a password, which leaves the real host in the name of a parameter.
func strayAt(u *url.URL) bool {
	name, _, _ := strings.Cut(u.RawQuery, "=")
	return strings.Contains(name, "@")
}

// MySQL turns mysql://user:password@host:port/database?tls=true into the driver's
// configuration. The database may be absent; parameters are those of the driver's DSN.
func MySQL(u *url.URL) (*mysql.Config, error) {
	if u.Scheme != "mysql" || u.Hostname() == "" {
		return nil, errors.New("a MySQL URL has the form mysql://user@host:port/database")
	}
	address := net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	config, err := mysql.ParseDSN("tcp(" + address + ")/?" + u.Query().Encode())
	if err != nil {
		return nil, fmt.Errorf("parameters of the MySQL URL: %w", err)
	}
	config.User = u.User.Username()
	config.Passwd, _ = u.User.Password()
	config.DBName = strings.Trim(u.Path, "/")
	config.Logger = &mysql.NopLogger{} // every failure is also returned as an error
	return config, nil
}
