package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/seckill/seckill/internal/token"
)

// signerFromEnvironment reads the signing secret. It has no flag, since other users can see a command line.
func signerFromEnvironment() (*token.Signer, error) {
	secret, path := os.Getenv("SECKILL_SECRET"), os.Getenv("SECKILL_SECRET_FILE")
	switch {
	case secret != "" && path != "":
		return nil, errors.New("both SECKILL_SECRET and SECKILL_SECRET_FILE are set: unset one")
	case path != "":
		saved, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("SECKILL_SECRET_FILE: %w", err)
		}
		secret = strings.TrimPrefix(string(saved), "\uFEFF")
	case secret == "":
		return nil, errors.New("set SECKILL_SECRET, or SECKILL_SECRET_FILE, to a secret of at least 32 bytes; `openssl rand -hex 32` makes one")
	}
	// A file's last newline is not part of the secret, whether it is read here or by a shell.
	signer, err := token.NewSigner([]byte(strings.TrimSpace(secret)))
	if err != nil {
		return nil, fmt.Errorf("SECKILL_SECRET: %w", err)
	}
	return signer, nil
}
