package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/seckill/seckill/internal/supervise"
	"github.com/seckill/seckill/services"
)

type serveCommand struct {
	Service services.Name `arg:"" enum:"order,inventory,payment" help:"order, inventory or payment."`

	Listen   string `env:"SECKILL_LISTEN" placeholder:"HOST:PORT" help:"Default: 127.0.0.1, port 8081 for order, 8082 for inventory, 8083 for payment."`
	DB       string `required:"" env:"SECKILL_DB" placeholder:"URL" help:"mysql://user:password@host:port/database or sqlite:PATH."`
	Lock     string `required:"" env:"SECKILL_LOCK" placeholder:"URL" help:"The lock store, such as redis://host:6379 or zk://host:2181/seckill; or local, or none."`
	Payment  string `env:"SECKILL_PAYMENT" placeholder:"URL" help:"The payment service, which the order service needs to take payments."`
	Instance string `env:"SECKILL_INSTANCE" placeholder:"NAME" help:"This instance's name in logs and stock movements. Default: host name and process id."`

	Fence        bool          `default:"true" negatable:"" env:"SECKILL_FENCE" help:"Refuse and retry a write whose row has changed since it was read."`
	Lease        time.Duration `default:"5s" env:"SECKILL_LEASE" help:"How long a crashed holder keeps a lock."`
	OnLockOutage string        `default:"degrade" enum:"degrade,refuse" env:"SECKILL_ON_LOCK_OUTAGE" help:"degrade to local locks and the fence, or refuse with 503."`

	MaxGroup    int           `default:"1000" env:"SECKILL_MAX_GROUP" help:"Requests committed in one hold of a lock; 1 is a lock for each request."`
	MaxWaiting  int           `default:"4096" env:"SECKILL_MAX_WAITING" help:"Requests that may wait for locks; more get 503."`
	BuyerRate   float64       `default:"50" env:"SECKILL_BUYER_RATE" help:"Requests a second for each buyer on this instance; 0 is no limit."`
	ReportEvery time.Duration `default:"5m" env:"SECKILL_REPORT_EVERY" help:"The period of the sales report."`

	Supervised bool `hidden:"" help:"Obey the parent process on standard input, and end when it does."`
}

func (c *serveCommand) Run(ctx context.Context) error {
	signer, err := signerFromEnvironment()
	if err != nil {
		return err
	}
	host, _ := os.Hostname() // without one, the process id has to do
	instance := cmp.Or(c.Instance, fmt.Sprintf("%.100s-%d", host, os.Getpid()))
	ports := map[services.Name]string{services.Order: "8081", services.Inventory: "8082", services.Payment: "8083"}

	config := services.Config{
		Name: c.Service, Listen: cmp.Or(c.Listen, "127.0.0.1:"+ports[c.Service]), Instance: instance, Signer: signer,
		Log:         slog.New(slog.NewJSONHandler(os.Stderr, nil)).With("service", c.Service, "instance", instance),
		DatabaseURL: c.DB, PaymentURL: c.Payment,
		LockURL: c.Lock, Lease: c.Lease, Fence: c.Fence, RefuseInOutage: c.OnLockOutage == "refuse",
		MaxGroup: c.MaxGroup, MaxWaiting: c.MaxWaiting, BuyerRate: c.BuyerRate, ReportEvery: c.ReportEvery,
	}
	if c.Supervised {
		ctx, config.Checkpoint = supervise.Attach(ctx, os.Stdin, os.Stdout)
	}
	services.PaceCollector()
	return services.Run(ctx, config)
}
