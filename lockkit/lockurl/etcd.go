package lockurl

import (
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/seckill/seckill/lockkit/driver"
	"github.com/seckill/seckill/lockkit/etcdlock"
)

func openEtcd(t target) (driver.Driver, error) {
	login, err := t.login()
	if err != nil {
		return nil, err
	}
	config := clientv3.Config{Endpoints: t.addresses("2379"), Username: login.user, Password: login.password, TLS: login.tls}
	return etcdlock.Dial(config, etcdlock.Options{Prefix: t.root()}), nil
}
