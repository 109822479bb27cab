package suite

import (
	"cmp"
	"crypto/rand"
	_ "embed"
	"errors"
	"io"
	"strings"
	"text/template"
	"time"

	"github.com/seckill/seckill/internal/token"
)

const tokenLifetime = 30 * 24 * time.Hour

// The commands in it have no comments between them, since zsh would try to run those.
//
//go:embed welcome.txt
var welcome string

// Welcome says what is running, and gives shell commands that go from stocking a product to paying for it.
func (s *Suite) Welcome(out io.Writer) error {
	// New ids each time, since the last run's product and account are still there.
	suffix := strings.ToLower(rand.Text()[:6])
	buyer := "alice-" + suffix
	adminToken, adminErr := s.fleet.Signer.Sign(token.Identity{Subject: "admin", Role: token.Admin}, tokenLifetime)
	buyerToken, buyerErr := s.fleet.Signer.Sign(token.Identity{Subject: buyer}, tokenLifetime)
	if err := errors.Join(adminErr, buyerErr); err != nil {
		return err
	}
	return template.Must(template.New("welcome").Parse(welcome)).Execute(out, struct {
		URL, Data, Database, StockLocks, MoneyLocks string
		Orders                                      int
		Advice                                      []string
		Product, Buyer, AdminToken, BuyerToken      string
	}{
		URL: s.URL, Data: s.data.path, Database: s.database.String(), Orders: orderInstances,
		StockLocks: s.stockLocks.String(), MoneyLocks: cmp.Or(s.moneyLocks, s.stockLocks).String(),
		Advice:  []string{s.database.advice, s.redisAdvice, s.zooKeeperAdvice},
		Product: "sneaker-" + suffix, Buyer: buyer, AdminToken: adminToken, BuyerToken: buyerToken,
	})
}
