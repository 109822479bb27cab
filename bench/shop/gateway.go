package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/seckill/seckill/internal/sandbox"
)

const (
	crowdCore, shopCore = "0", "1"
	// shopNiceness stands in for the gateway's cpu_shares in docker-compose.yml: it gives the gateway five times a thread's weight.
	shopNiceness = "7"
)

// otherServices are the gateway's upstreams that buying does not use.
var otherServices = regexp.MustCompile(`(inventory|payment-\d):8080`)

// confine gives the shop and its stores one core, and this process another, as if the crowd
// were on other machines. It starts a gateway on one of the two, and returns its address.
func (t *trial) confine(ctx context.Context, orders []string, where front) (string, error) {
	shop := []int{t.mysql.PID(), t.redis.PID()}
	if t.bench.zooKeeper != nil {
		shop = append(shop, t.bench.zooKeeper.PID())
	}
	for _, instance := range t.fleet.Orders {
		shop = append(shop, instance.Process().PID())
	}
	for _, pid := range shop {
		if err := errors.Join(pin(ctx, pid, shopCore), execute(ctx, "renice", shopNiceness, "-g", strconv.Itoa(pid))); err != nil {
			return "", err
		}
	}
	gatewayCore := map[front]string{gatewayApart: crowdCore, gatewayBeside: shopCore}[where]
	if err := pin(ctx, os.Getpid(), gatewayCore); err != nil { // for the gateway's worker to inherit
		return "", err
	}
	address, err := t.startGateway(ctx, orders)
	return address, errors.Join(err, pin(ctx, os.Getpid(), crowdCore))
}

func pin(ctx context.Context, pid int, core string) error {
	return execute(ctx, "taskset", "--all-tasks", "--cpu-list", "--pid", core, strconv.Itoa(pid))
}

func execute(ctx context.Context, program string, args ...string) error {
	_, err := sandbox.Run(ctx, sandbox.Command{Path: program, Args: args})
	return err
}

// startGateway runs nginx with the deployment's own configuration, moved to loopback, and returns its address.
func (t *trial) startGateway(ctx context.Context, orders []string) (string, error) {
	nginx, found := sandbox.FindProgram("nginx")
	if !found {
		return "", errors.New("nginx is not installed; scripts/install nginx does that")
	}
	shipped, err := os.ReadFile("../deploy/nginx.conf")
	if err != nil {
		return "", err
	}
	var public, internal string
	for _, address := range []*string{&public, &internal} {
		port, err := sandbox.ReservePort()
		if err != nil {
			return "", err
		}
		t.later(func() error { port.Release(); return nil })
		*address = port.Addr
	}
	moves := []string{"0.0.0.0:8080", public, "0.0.0.0:8090", internal, "/tmp/", t.dir + "/"}
	for i, address := range orders {
		moves = append(moves, fmt.Sprintf("order-%d:8080", i+1), address)
	}
	local := strings.NewReplacer(moves...).Replace(otherServices.ReplaceAllString(string(shipped), orders[0]))
	file := filepath.Join(t.dir, "nginx.conf")
	if err := os.WriteFile(file, []byte(local), 0o600); err != nil {
		return "", err
	}
	process, err := sandbox.Start(sandbox.Command{Path: nginx, Args: []string{"-e", "stderr", "-c", file}})
	if err != nil {
		return "", err
	}
	t.later(process.Stop)
	return public, process.Await(ctx, func(ctx context.Context) error {
		c, err := dial(ctx, public, time.Now().Add(time.Second))
		if err != nil {
			return err
		}
		defer c.Close()
		return c.exchange(request{method: http.MethodGet, path: "/healthz"}, http.StatusOK)
	})
}
