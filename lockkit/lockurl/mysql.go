package lockurl

import (
	"errors"
	"fmt"
	"strings"

	"github.com/seckill/seckill/internal/storeurl"
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/mysqllock"
)

// openMySQL takes out lockkit's own parameters. The rest are the MySQL driver's.
func openMySQL(t target) (driver.Driver, error) {
	if len(t.hosts) > 1 {
		return nil, errors.New("mysql:// takes one host")
	}
	query, mode := t.Query(), mysqllock.Table
	switch name := take(query, "mode"); strings.ToLower(name) {
	case "", "table":
	case "row":
		mode = mysqllock.Row
	default:
		return nil, fmt.Errorf("mode is table or row, not %q", name)
	}
	secure, err := takeTLS(query, false)
	if err != nil {
		return nil, err
	}
	t.RawQuery = query.Encode()
	config, err := storeurl.MySQL(t.URL)
	if err != nil {
		return nil, err
	}
	config.TLS = secure
	return mysqllock.Dial(config, mode)
}
