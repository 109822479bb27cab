package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/console"
)

type auditCommand struct {
	DB        string `required:"" env:"SECKILL_DB" placeholder:"URL" help:"The database of order and inventory: mysql://user:password@host:port/database or sqlite:PATH."`
	PaymentDB string `env:"SECKILL_PAYMENT_DB" placeholder:"URL" help:"The database of payment, if it has its own."`
	JSON      bool   `env:"SECKILL_JSON" help:"Print one JSON object."`
}

func (c *auditCommand) Run(ctx context.Context) error {
	shop, err := database.Open(ctx, c.DB, database.Options{MustExist: true})
	if err != nil {
		return err
	}
	defer shop.Close()
	payment := shop
	if c.PaymentDB != "" {
		if payment, err = database.Open(ctx, c.PaymentDB, database.Options{MustExist: true}); err != nil {
			return err
		}
		defer payment.Close()
	}

	report, err := audit.Stores{Shop: shop.SQL, Payment: payment.SQL}.Check(ctx)
	if err != nil {
		return fmt.Errorf("audit: %w", err)
	}
	if c.JSON {
		err = json.NewEncoder(os.Stdout).Encode(report)
	} else {
		console.New(os.Stdout, nil).Audit(report)
	}
	if len(report.Violations) > 0 {
		return exitViolated
	}
	return err
}
