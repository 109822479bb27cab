package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/token"
)

// buyerCount is more than any run gets through, so that no buyer buys twice.
const buyerCount = 250_000

// bench is what all the runs share.
type bench struct {
	dir, binary  string
	duration     time.Duration
	rivalPool    int
	mysql, redis *sandbox.Server
	zooKeeper    *sandbox.Server // started when first needed, so that it idles beside as few rows as can be

	secret string
	admin  string
	buyers []string // their tokens
}

func newBench(ctx context.Context, binary string, duration time.Duration, rivalPool int) (*bench, error) {
	b := &bench{binary: binary, duration: duration, rivalPool: rivalPool, secret: rand.Text() + rand.Text()}
	if err := errors.Join(b.open(ctx), b.signTokens()); err != nil {
		return nil, errors.Join(err, b.close())
	}
	return b, nil
}

func (b *bench) open(ctx context.Context) (err error) {
	if b.dir, err = os.MkdirTemp("", "seckill-bench-"); err != nil {
		return err
	}
	if b.binary == "" {
		b.binary = filepath.Join(b.dir, "seckill.exe")
		build := exec.CommandContext(ctx, "go", "build", "-C", "..", "-o", b.binary, "./cmd/seckill")
		if output, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building seckill: %w: %s", err, output)
		}
	}
	if b.mysql, err = sandbox.StartMySQL(ctx, sandbox.Options{}); err != nil {
		return err
	}
	b.redis, err = sandbox.StartRedis(ctx, sandbox.Options{})
	return err
}

func (b *bench) signTokens() error {
	signer, err := token.NewSigner([]byte(b.secret))
	if err != nil {
		return err
	}
	b.buyers = make([]string, buyerCount)
	for i := range b.buyers {
		if b.buyers[i], err = signer.Sign(token.Identity{Subject: buyerID(i)}, 24*time.Hour); err != nil {
			return err
		}
	}
	b.admin, err = signer.Sign(token.Identity{Subject: "admin", Role: token.Admin}, 24*time.Hour)
	return err
}

// buyerID scatters buyers over the indexes, as real ids are. It gives each number its own id.
func buyerID(n int) string { return fmt.Sprintf("buyer-%08x", uint32(n)*2654435761) }

func (b *bench) close() error {
	var errs []error
	for _, server := range []*sandbox.Server{b.mysql, b.redis, b.zooKeeper} {
		if server != nil {
			errs = append(errs, server.Close())
		}
	}
	return errors.Join(append(errs, os.RemoveAll(b.dir))...)
}
