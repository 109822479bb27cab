// Package suite runs the whole shop on one machine: its servers, its three
// services and a gateway in front of them, with data that is kept between runs.
package suite

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox"
)

// orderInstances is the fewest that need a distributed lock.
const orderInstances = 2

// Config says what to start.
type Config struct {
	// Binary is the path of the seckill command.
	Binary string
	// Listen is the gateway's host and port. The host must be a loopback one.
	Listen string
	// Data is the directory that keeps the shop.
	Data string
	// Embedded uses SQLite and miniredis even where real servers are installed.
	Embedded bool
	// Page answers every path that is not the API's.
	Page http.Handler
}

// A Suite is the running shop.
type Suite struct {
	// URL is the gateway's.
	URL string

	data                   *dataDir
	database               *shopDatabase
	stockLocks, moneyLocks *sandbox.Server
	// These say how to get a server that had to be done without.
	redisAdvice, zooKeeperAdvice string
	fleet                        *fleet.Fleet
	gateway                      *http.Server
	listener                     net.Listener
}

// Start returns once the services are ready. The caller must Close the Suite, which saves its data.
func Start(ctx context.Context, config Config) (*Suite, error) {
	s := &Suite{}
	if err := s.start(ctx, config); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Suite) start(ctx context.Context, config Config) (err error) {
	if err := requireLoopback(config.Listen); err != nil {
		return err
	}
	// Before the port, which a second run would find taken too, for a reason that says less.
	if s.data, err = openDataDir(config.Data); err != nil {
		return err
	}
	if s.listener, err = net.Listen("tcp", config.Listen); err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	s.URL = "http://" + s.listener.Addr().String()

	var starts errgroup.Group
	starts.Go(func() (err error) {
		s.database, err = openShopDatabase(ctx, s.data, config.Embedded)
		return err
	})
	starts.Go(func() (err error) {
		if s.stockLocks, s.redisAdvice, err = startInstalled(ctx, sandbox.StartRedis, "", config.Embedded); s.stockLocks == nil && err == nil {
			s.stockLocks, err = sandbox.StartMiniredis(ctx)
		}
		return err
	})
	starts.Go(func() (err error) {
		s.moneyLocks, s.zooKeeperAdvice, err = startInstalled(ctx, sandbox.StartZooKeeper, "", config.Embedded)
		return err
	})
	if err := starts.Wait(); err != nil {
		return err
	}

	s.fleet, err = fleet.Start(ctx, fleet.Config{
		Binary: config.Binary, Database: s.database.url, Lock: s.stockLocks.URL, Secret: s.data.secret, Log: s.data.log,
		Orders: orderInstances, Inventories: 1, Payments: 1,
		Adjust: func(_ string, settings *fleet.Settings) error {
			if settings.Service == fleet.Payment && s.moneyLocks != nil {
				settings.Lock = s.moneyLocks.URL + "/seckill"
			}
			return nil
		},
	})
	if err != nil {
		return err
	}
	s.gateway = &http.Server{Handler: Guard(routes(s.fleet, config.Page)), ReadHeaderTimeout: 10 * time.Second, IdleTimeout: time.Minute}
	return nil
}

type starter func(context.Context, sandbox.Options) (*sandbox.Server, error)

// startInstalled returns no server, and no error, if it is not wanted or not installed. The advice says how to get it.
func startInstalled(ctx context.Context, start starter, dir string, embedded bool) (server *sandbox.Server, advice string, err error) {
	if embedded {
		return nil, "", nil
	}
	server, err = start(ctx, sandbox.Options{Dir: dir})
	if errors.Is(err, sandbox.ErrNotInstalled) {
		return nil, err.Error(), nil
	}
	return server, "", err
}

// Serve answers requests until ctx ends, which is no error, or until a service does.
func (s *Suite) Serve(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, instance := range s.fleet.All() {
		group.Go(func() error {
			select {
			case <-instance.Process().Done():
				return fmt.Errorf("%s has stopped: see %s", instance.Name, s.data.log.Name())
			case <-ctx.Done():
				return nil
			}
		})
	}
	group.Go(func() error {
		if err := s.gateway.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	group.Go(func() error {
		<-ctx.Done()
		draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
		defer cancel()
		_ = s.gateway.Shutdown(draining) // whoever is left by then has stalled
		return s.gateway.Close()
	})
	return group.Wait()
}

// drainTimeout is above the longest that a service waits for a lock.
const drainTimeout = 20 * time.Second

// Close stops the services, saves the data, and stops the servers.
func (s *Suite) Close() error {
	var failures []error
	if s.listener != nil {
		_ = s.listener.Close() // Serve may have done so
	}
	if s.fleet != nil {
		failures = append(failures, s.fleet.Close())
	}
	if s.database != nil {
		failures = append(failures, s.database.close())
	}
	for _, server := range []*sandbox.Server{s.stockLocks, s.moneyLocks} {
		if server != nil {
			failures = append(failures, server.Close())
		}
	}
	if s.data != nil {
		failures = append(failures, s.data.close())
	}
	return errors.Join(failures...)
}
