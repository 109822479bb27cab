package lockurl

import (
	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/zklock"
)

func openZooKeeper(t target) (driver.Driver, error) {
	login, err := t.login()
	if err != nil {
		return nil, err
	}
	return zklock.Dial(zklock.Config{
		Root: t.root(), Servers: t.addresses("2181"), SessionTimeout: t.lease,
		User: login.user, Password: login.password, TLS: login.tls,
	})
}
