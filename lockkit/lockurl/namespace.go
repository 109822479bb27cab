package lockurl

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"

	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/driver"
)

var validNamespace = regexp.MustCompile(`^[\w.-]{1,64}$`)

// takeNamespace removes the parameter namespace from t, and returns its value.
func (t target) takeNamespace() (string, error) {
	query := t.Query()
	if !query.Has("namespace") {
		return "", nil
	}
	namespace := take(query, "namespace")
	t.RawQuery = query.Encode()
	if !validNamespace.MatchString(namespace) {
		return "", errors.New("a namespace is 1 to 64 letters, digits, dots, dashes and underscores")
	}
	return namespace, nil
}

// A namespaced driver keeps its names apart from those of other namespaces in the same store.
type namespaced struct {
	driver.Driver
	namespace string
}

func (n namespaced) Claim(request driver.Request) driver.Claim {
	request.Name = n.qualify(request.Name)
	return n.Driver.Claim(request)
}

func (n namespaced) Mark(ctx context.Context, name string, floor int64) (int64, error) {
	return n.Driver.Mark(ctx, n.qualify(name), floor)
}

func (n namespaced) qualify(name string) string {
	if qualified := n.namespace + ":" + name; len(qualified) <= lockkit.MaxNameLength {
		return qualified
	}
	return fmt.Sprintf("%s#%x", n.namespace, sha256.Sum256([]byte(name)))
}
