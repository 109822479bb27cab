// Package token signs and verifies the shop's bearer tokens, which are HS256 JWTs.
package token

import (
	"errors"
	"fmt"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill/seckill/internal/valid"
)

// MinSecretBytes is the length of the shortest secret that a Signer accepts.
const MinSecretBytes = 32

const audience = "seckill"

// Role says what a caller may do beyond acting for themselves.
type Role string

// The roles. A token with any other role is a buyer's.
const (
	Buyer        Role = ""
	Admin        Role = "admin"
	OrderService Role = "order-service" // the only one that may charge an account
)

// Identity is who a token speaks for.
type Identity struct {
	Subject string
	Role    Role
}

// ActsFor reports whether the caller may see and use what belongs to owner.
func (id Identity) ActsFor(owner string) bool {
	return id.Subject == owner || id.Role == Admin
}

type claims struct {
	jwt.RegisteredClaims
	Role Role `json:"role"`
}

// Signer makes and checks tokens with one secret.
type Signer struct {
	secret []byte
	parser *jwt.Parser
}

// NewSigner returns a Signer, unless the secret is too short to be safe.
func NewSigner(secret []byte) (*Signer, error) {
	if len(secret) < MinSecretBytes {
		return nil, fmt.Errorf("the signing secret has %d bytes and needs at least %d", len(secret), MinSecretBytes)
	}
	return &Signer{secret: secret, parser: jwt.NewParser(
		jwt.WithValidMethods([]string{jwt.SigningMethodHS256.Name}),
		jwt.WithAudience(audience),
		jwt.WithExpirationRequired(),
	)}, nil
}

// Sign returns a token for the identity that expires after ttl.
func (s *Signer) Sign(id Identity, ttl time.Duration) (string, error) {
	if err := valid.ID("the user's id", id.Subject); err != nil {
		return "", err
	}
	content := jwt.MapClaims{"sub": id.Subject, "aud": audience, "exp": time.Now().Add(ttl).Unix()}
	if id.Role != Buyer {
		content["role"] = id.Role
	}
	return jwt.NewWithClaims(jwt.SigningMethodHS256, content).SignedString(s.secret)
}

// Verify returns the identity in a token. Its error says what is wrong without quoting the token.
func (s *Signer) Verify(signed string) (Identity, error) {
	var c claims
	_, err := s.parser.ParseWithClaims(signed, &c, func(*jwt.Token) (any, error) { return s.secret, nil })
	switch {
	case err == nil:
		return Identity{Subject: c.Subject, Role: c.Role}, valid.ID("the token's sub", c.Subject)
	case errors.Is(err, jwt.ErrTokenExpired):
		return Identity{}, errors.New("the token has expired")
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return Identity{}, errors.New("the token's nbf is still in the future")
	case errors.Is(err, jwt.ErrTokenInvalidClaims):
		return Identity{}, fmt.Errorf("the token needs an exp, and %q as its aud", audience)
	case errors.Is(err, jwt.ErrTokenMalformed):
		return Identity{}, errors.New("the token is not a JWT with a string sub and a numeric exp")
	default:
		return Identity{}, errors.New("the token is not signed with HS256 and this shop's secret")
	}
}
