package storeurl

import (
	"fmt"
	"strings"
)

// Service returns the address of one of the shop's services, to which a path such as /v1/orders can be added.
func Service(given string) (string, error) {
	u, err := Parse(given)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery+u.Fragment != "" {
		return "", fmt.Errorf("%q is not the URL of a service: it has the form http://host:port or https://host/path", Redact(given))
	}
	return u.Scheme + "://" + u.Host + strings.TrimSuffix(strings.TrimRight(u.EscapedPath(), "/"), "/v1"), nil
}
