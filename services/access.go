package services

import (
	"math"
	"net/http"
	"strings"

	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/time/rate"

	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/token"
)

// access says who may use a route. Whose order or account it is, the handler checks.
type access int

const (
	anyone access = iota
	signedIn
	adminOnly
	orderServiceOnly
)

// trackedBuyers bounds the rate limiter's memory. A buyer who is forgotten
// starts afresh, but only after this many others have been seen since.
const trackedBuyers = 1 << 15

// gate decides who gets in, and how often.
type gate struct {
	signer   *token.Signer
	rate     float64
	limiters *lru.Cache[string, *rate.Limiter]
}

func newGate(signer *token.Signer, buyerRate float64) *gate {
	limiters, _ := lru.New[string, *rate.Limiter](trackedBuyers) // fails only for a size below 1
	return &gate{signer: signer, rate: buyerRate, limiters: limiters}
}

func (g *gate) admit(r *http.Request, who access) (token.Identity, error) {
	if who == anyone {
		return token.Identity{}, nil
	}
	scheme, signed, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return token.Identity{}, refusal.New(refusal.Unauthorized, "this needs the header Authorization: Bearer TOKEN")
	}
	caller, err := g.signer.Verify(strings.TrimSpace(signed))
	switch {
	case err != nil:
		return token.Identity{}, refusal.New(refusal.Unauthorized, "%v", err)
	case who == adminOnly && caller.Role != token.Admin:
		return caller, refusal.New(refusal.Forbidden, "this needs an admin's token")
	case (who == orderServiceOnly) != (caller.Role == token.OrderService):
		return caller, refusal.New(refusal.Forbidden, "charges are for the order service alone, and its token is for nothing else")
	case caller.Role != token.Admin && caller.Role != token.OrderService && !g.allow(caller.Subject):
		return caller, refusal.New(refusal.RateLimited, "each buyer may send %g requests a second; nothing was done", g.rate)
	}
	return caller, nil
}

// allow lets a buyer save up two seconds' worth of requests.
func (g *gate) allow(buyer string) bool {
	if g.rate == 0 {
		return true
	}
	limiter, known := g.limiters.Get(buyer)
	if !known {
		limiter = rate.NewLimiter(rate.Limit(g.rate), int(math.Ceil(2*g.rate)))
		if first, raced, _ := g.limiters.PeekOrAdd(buyer, limiter); raced {
			limiter = first
		}
	}
	return limiter.Allow()
}
