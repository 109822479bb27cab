package main

import (
	"context"
	"fmt"

	"github.com/seckill/seckill/internal/storeurl"
	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/console"
	"github.com/seckill/seckill/loadtest/traffic"
)

// No URL has a default or comes from the environment: load goes only where the command line says.
type attackCommand struct {
	URL       []string `arg:"" optional:"" help:"A gateway in front of all three services, such as the address of seckill up."`
	Order     []string `placeholder:"URL" help:"An order instance, in place of the gateway; repeat for more."`
	Inventory []string `placeholder:"URL" help:"The same for inventory."`
	Payment   []string `placeholder:"URL" help:"The same for payment, which transfer and checkout need."`

	Scenario  traffic.Scenario `default:"seckill" help:"seckill, order, duplicate, transfer or checkout."`
	saleFlags `embed:""`
}

// Help adds to the command's page.
func (*attackCommand) Help() string {
	return "It signs its buyers' tokens with SECKILL_SECRET or SECKILL_SECRET_FILE. The product, orders and accounts " +
		"that it creates have ids that begin with load-, and they stay."
}

func (c *attackCommand) Run(ctx context.Context) error {
	sale, err := c.sale()
	if err != nil {
		return err
	}
	sale.Scenario = tidy(c.Scenario)
	shop, err := c.shop(sale.Scenario)
	if err != nil {
		return err
	}
	return c.present(ctx, func(dir string, printer *console.Printer) (*loadtest.Proof, error) {
		proof, err := loadtest.Attack(ctx, shop, sale, dir, loadtest.Watcher{Progress: printer.Progress})
		if err == nil {
			printer.Row(proof.Runs[0])
		}
		return proof, err
	})
}

func (c *attackCommand) shop(scenario traffic.Scenario) (shop traffic.Shop, err error) {
	for _, service := range []struct {
		name   string
		given  []string
		needed bool
		urls   *[]string
	}{
		{"order", c.Order, scenario != traffic.Transfers, &shop.Orders},
		{"inventory", c.Inventory, scenario != traffic.Transfers, &shop.Inventories},
		{"payment", c.Payment, scenario == traffic.Transfers || scenario == traffic.Checkout, &shop.Payments},
	} {
		if len(service.given) == 0 {
			service.given = c.URL
		}
		if len(service.given) == 0 && service.needed {
			return shop, fmt.Errorf("give the URL of a gateway, or of the %[1]s service with --%[1]s", service.name)
		}
		for _, given := range service.given {
			base, err := storeurl.Service(given)
			if err != nil {
				return shop, err
			}
			*service.urls = append(*service.urls, base)
		}
	}
	shop.Signer, err = signerFromEnvironment()
	return shop, err
}
