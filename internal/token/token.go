// Package token signs and verifies the shop's bearer tokens, which are HS256 JWTs.
package token

import (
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

// Signer makes and checks tokens with one secret.
type Signer struct {
	secret    []byte
	validator *jwt.Validator
}

// NewSigner returns a Signer, unless the secret is too short to be safe.
func NewSigner(secret []byte) (*Signer, error) {
	if len(secret) < MinSecretBytes {
		return nil, fmt.Errorf("the signing secret has %d bytes and needs at least %d", len(secret), MinSecretBytes)
	}
	return &Signer{secret: secret, validator: jwt.NewValidator(jwt.WithAudience(audience), jwt.WithExpirationRequired())}, nil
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
