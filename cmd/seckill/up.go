package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/seckill/seckill/internal/suite"
	"github.com/seckill/seckill/loadtest/live"
)

type upCommand struct {
	Listen   string `default:"127.0.0.1:8080" placeholder:"HOST:PORT" help:"A loopback address; port 0 is any free one. Default: ${default}."`
	Data     string `default:"seckill-data" type:"path" placeholder:"DIR" help:"Where the shop is kept between runs. Default: ${default}."`
	Embedded bool   `help:"Use SQLite and miniredis even where real servers are installed."`
}

func (c *upCommand) Run(ctx context.Context) (err error) {
	// Ctrl-C also ends the tee that this may be piped to, and writing there must not cut the save short.
	defer surviveBrokenPipe()()

	binary, err := os.Executable()
	if err != nil {
		return err
	}
	page := live.New(binary, c.Embedded)
	defer func() { err = errors.Join(err, page.Close()) }()

	fmt.Fprintln(os.Stderr, "Starting the servers and the services...")
	shop, err := suite.Start(ctx, suite.Config{Binary: binary, Listen: c.Listen, Data: c.Data, Embedded: c.Embedded, Page: page})
	if ctx.Err() != nil && err != nil {
		return nil // interrupted, which is how this command is meant to end
	} else if err != nil {
		return err
	}
	defer func() {
		fmt.Fprintln(os.Stderr, "Stopping, and saving the data...")
		err = errors.Join(err, shop.Close())
	}()
	if err := shop.Welcome(os.Stdout); err != nil {
		return err
	}
	return shop.Serve(ctx)
}
