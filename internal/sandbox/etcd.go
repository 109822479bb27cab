package sandbox

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// StartEtcd starts a lone etcd that grants leases from one second up. Its URL is etcd://host:port.
func StartEtcd(ctx context.Context, options Options) (*Server, error) {
	program, ok := FindProgram("etcd")
	if !ok {
		return nil, notInstalled("etcd", "etcd-server", "etcd")
	}
	version, err := versionLine(ctx, program)
	if err != nil {
		return nil, err
	}
	s, err := newServer("etcd", "etcd", options.Dir, 3)
	if err != nil {
		return nil, err
	}
	s.Version = versionNumber.FindString(version)
	client, peer, health := "http://"+s.Addr, "http://"+s.ports[1].Addr, s.ports[2].Addr
	flags := slices.Concat([]string{
		"--data-dir=" + s.dataDir(),
		"--listen-client-urls=" + client, "--advertise-client-urls=" + client,
		"--listen-peer-urls=" + peer, "--initial-advertise-peer-urls=" + peer, "--initial-cluster=default=" + peer,
		"--listen-metrics-urls=http://" + health,            // stays plain HTTP when the settings ask for TLS
		"--heartbeat-interval=50", "--election-timeout=250", // the shortest lease is 1.5 election time-outs
		"--logger=zap", "--log-level=warn",
	}, options.Settings)
	s.launch = func(context.Context) (instance, error) {
		// etcd refuses to start if an ETCD_ variable repeats a flag.
		return Start(Command{Path: program, Args: flags, Env: []string{}})
	}
	s.ready = func(ctx context.Context) error {
		reply, err := converse(ctx, health, "GET /health HTTP/1.0\r\n\r\n")
		if err == nil && !strings.Contains(reply, `"health":"true"`) {
			return fmt.Errorf("its health check gave %q", reply)
		}
		return err
	}
	return s.open(ctx)
}
