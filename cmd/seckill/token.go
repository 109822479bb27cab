package main

import (
	"fmt"
	"time"

	"github.com/seckill/seckill/internal/token"
)

type tokenCommand struct {
	User  string        `required:"" env:"SECKILL_USER" placeholder:"ID" help:"The buyer, who owns the account with this id."`
	Admin bool          `env:"SECKILL_ADMIN" help:"Let the token manage products, accounts and all orders."`
	TTL   time.Duration `default:"24h" env:"SECKILL_TTL" help:"How long the token is valid."`
}

func (c *tokenCommand) Run() error {
	if c.TTL < time.Second {
		return fmt.Errorf("--ttl must be at least 1s, not %v", c.TTL)
	}
	signer, err := signerFromEnvironment()
	if err != nil {
		return err
	}
	identity := token.Identity{Subject: c.User}
	if c.Admin {
		identity.Role = token.Admin
	}
	signed, err := signer.Sign(identity, c.TTL)
	if err != nil {
		return err
	}
	_, err = fmt.Println(signed)
	return err
}
