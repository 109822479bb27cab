package lockurl

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strconv"
)

// takeTLS removes the parameters tls, tls_ca, tls_cert and tls_key from query, and
// returns the configuration that they describe: nil if neither they nor the scheme ask for TLS.
func takeTLS(query url.Values, byScheme bool) (*tls.Config, error) {
	switched, authority, certificate, key := take(query, "tls"), take(query, "tls_ca"), take(query, "tls_cert"), take(query, "tls_key")
	wanted := byScheme || authority+certificate+key != ""
	if switched != "" {
		on, err := strconv.ParseBool(switched)
		if err != nil || wanted && !on {
			return nil, errors.New("tls is true or false, and cannot be false where the rest of the URL asks for TLS")
		}
		wanted = on
	}
	if !wanted {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if authority != "" {
		pem, err := os.ReadFile(authority)
		if err != nil {
			return nil, fmt.Errorf("tls_ca: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("tls_ca: %s holds no PEM certificate", authority)
		}
	}
	if certificate+key != "" {
		pair, err := tls.LoadX509KeyPair(certificate, key)
		if err != nil {
			return nil, fmt.Errorf("tls_cert and tls_key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// take removes a parameter from query and returns its value.
func take(query url.Values, name string) string {
	defer query.Del(name)
	return query.Get(name)
}
