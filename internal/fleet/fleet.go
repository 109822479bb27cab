// Package fleet runs the shop as real processes on loopback: instances of
// `seckill serve` on a given database and lock store, which end with this process.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/token"
)

// Service is the argument of `seckill serve`.
type Service string

// The services.
const (
	Order     Service = "order"
	Inventory Service = "inventory"
	Payment   Service = "payment"
)

// Config says what to start.
type Config struct {
	// Binary is the path of the seckill command.
	Binary string
	// Database and Lock are URLs. PaymentDatabase is Database unless it is set.
	Database, PaymentDatabase, Lock string
	// Orders, Inventories and Payments are numbers of instances.
	Orders, Inventories, Payments int
	// Flags are given to every instance, such as "--fence=false".
	Flags []string
	// Secret signs tokens. It is random unless it is set.
	Secret string
	// Log, if set, receives every instance's log, from several goroutines.
	Log io.Writer
	// Adjust, if set, can change how one instance is started: to put a proxy in its way, say.
	Adjust func(name string, settings *Settings) error
}

// Settings are how one instance is started.
type Settings struct {
	Service        Service
	Database, Lock string
	// Payment is the URL of the payment service, for an order service.
	Payment string
	Flags   []string
	Env     []string // added to this process's, less its SECKILL_ variables
}

// A Fleet is the running instances.
type Fleet struct {
	Orders, Inventories, Payments []*Instance
	Secret                        string
	Signer                        *token.Signer
}

// Start returns once every instance is ready. They are named order-1, order-2 and so on.
func Start(ctx context.Context, config Config) (*Fleet, error) {
	f := &Fleet{Secret: cmp.Or(config.Secret, rand.Text()+rand.Text())}
	if err := f.start(ctx, config); err != nil {
		for _, instance := range f.All() {
			instance.Kill()
			instance.port.Release()
		}
		return nil, err
	}
	return f, nil
}

func (f *Fleet) start(ctx context.Context, config Config) (err error) {
	if f.Signer, err = token.NewSigner([]byte(f.Secret)); err != nil {
		return err
	}
	for _, kind := range []struct {
		service Service
		count   int
		list    *[]*Instance
	}{{Payment, config.Payments, &f.Payments}, {Inventory, config.Inventories, &f.Inventories}, {Order, config.Orders, &f.Orders}} {
		for n := range kind.count {
			instance, err := f.launch(config, kind.service, n)
			if err != nil {
				return err
			}
			*kind.list = append(*kind.list, instance)
		}
	}
	ready, ctx := errgroup.WithContext(ctx)
	for _, instance := range f.All() {
		ready.Go(func() error { return instance.awaitReady(ctx) })
	}
	return ready.Wait()
}

func (f *Fleet) launch(config Config, service Service, n int) (*Instance, error) {
	name := fmt.Sprintf("%s-%d", service, n+1)
	settings := Settings{Service: service, Database: config.Database, Lock: config.Lock, Flags: slices.Clone(config.Flags)}
	if service == Payment {
		settings.Database = cmp.Or(config.PaymentDatabase, config.Database)
	}
	if service == Order && len(f.Payments) > 0 {
		settings.Payment = f.Payments[n%len(f.Payments)].URL
	}
	if config.Adjust != nil {
		if err := config.Adjust(name, &settings); err != nil {
			return nil, err
		}
	}
	port, err := sandbox.ReservePort()
	if err != nil {
		return nil, err
	}
	args := []string{"serve", string(service), "--supervised", "--instance=" + name, "--listen=" + port.Addr}
	if settings.Payment != "" {
		args = append(args, "--payment="+settings.Payment)
	}
	// Secrets go in the environment, which other users cannot list. What the user's
	// shell says of their own deployment must not reach these instances.
	env := slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(strings.ToUpper(entry), "SECKILL_") })
	env = append(env, "SECKILL_SECRET="+f.Secret, "SECKILL_DB="+settings.Database, "SECKILL_LOCK="+settings.Lock)

	instance := &Instance{Name: name, URL: "http://" + port.Addr, port: port, command: sandbox.Command{
		Name: name, Path: config.Binary, Args: append(args, settings.Flags...), Env: append(env, settings.Env...), Pipes: true, Log: config.Log,
	}}
	if err := instance.launch(); err != nil {
		port.Release()
		return nil, err
	}
	return instance, nil
}

// All lists every instance.
func (f *Fleet) All() []*Instance { return slices.Concat(f.Orders, f.Inventories, f.Payments) }

// URLs lists the base URLs of instances.
func URLs(instances []*Instance) []string {
	urls := make([]string, len(instances))
	for i, instance := range instances {
		urls[i] = instance.URL
	}
	return urls
}

// Close stops every instance. It reports those that crashed or ended badly, unless they were killed on purpose.
func (f *Fleet) Close() error {
	var failures []error
	// Order services go first, because one that is draining may still need payment.
	for _, instances := range [][]*Instance{f.Orders, slices.Concat(f.Inventories, f.Payments)} {
		errs := make([]error, len(instances))
		var stops sync.WaitGroup
		for i, instance := range instances {
			stops.Go(func() {
				errs[i] = instance.Stop()
				instance.port.Release()
			})
		}
		stops.Wait()
		failures = append(failures, errs...)
	}
	return errors.Join(failures...)
}
