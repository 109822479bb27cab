package token

import (
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"strings"

	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill/seckill/internal/valid"
)

// usualHeader is {"alg":"HS256","typ":"JWT"}, which nearly every library writes.
const usualHeader = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9"

// Verify returns the identity in a token. Its error says what is wrong without quoting the token.
//
// It takes the library's steps in another order than jwt.Parse does: the signature comes first,
// so no stranger's JSON is ever read, and a purchase spends less time here.
func (s *Signer) Verify(signed string) (Identity, error) {
	header, rest, _ := strings.Cut(signed, ".")
	payload, signature, found := strings.Cut(rest, ".")
	if !found {
		return Identity{}, errors.New("the token is not a JWT")
	}
	mac, err := base64.RawURLEncoding.Strict().DecodeString(signature)
	if err != nil || jwt.SigningMethodHS256.Verify(signed[:len(header)+1+len(payload)], mac, s.secret) != nil || !saysHS256(header) {
		return Identity{}, errors.New("the token is not signed with HS256 and this shop's secret")
	}

	var c claims
	if decode(payload, &c) != nil {
		return Identity{}, errors.New("the token's sub and role must be strings, and its exp a number")
	}
	switch err := s.validator.Validate(&c); {
	case errors.Is(err, jwt.ErrTokenExpired):
		return Identity{}, errors.New("the token has expired")
	case errors.Is(err, jwt.ErrTokenNotValidYet):
		return Identity{}, errors.New("the token's nbf is still in the future")
	case err != nil:
		return Identity{}, fmt.Errorf("the token needs an exp, and %q as its aud", audience)
	}
	return Identity{Subject: c.Subject, Role: c.Role}, valid.ID("the token's sub", c.Subject)
}

func saysHS256(header string) bool {
	var fields struct {
		Alg string `json:"alg"`
	}
	return header == usualHeader || decode(header, &fields) == nil && fields.Alg == jwt.SigningMethodHS256.Name
}

func decode[T any](segment string, into *T) error {
	text, err := base64.RawURLEncoding.DecodeString(segment)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

type claims struct {
	jwt.RegisteredClaims
	Role Role `json:"role"`
}
