package token_test

import (
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill/seckill/internal/token"
)

const secret = "0123456789abcdef0123456789abcdef"

func newSigner(t testing.TB) *token.Signer {
	t.Helper()
	signer, err := token.NewSigner([]byte(secret))
	if err != nil {
		t.Fatal(err)
	}
	return signer
}

// foreign signs as another program would: a good token, with some changes.
func foreign(t testing.TB, method jwt.SigningMethod, key string, change func(*jwt.Token, jwt.MapClaims)) string {
	t.Helper()
	claims := jwt.MapClaims{"sub": "ann", "aud": "seckill", "exp": time.Now().Add(time.Hour).Unix()}
	draft := jwt.NewWithClaims(method, claims)
	change(draft, claims)
	signed, err := draft.SignedString([]byte(key))
	if err != nil {
		t.Fatal(err)
	}
	return signed
}

func TestOnlyAWellSignedLiveTokenForThisShopIsAccepted(t *testing.T) {
	claim := func(name string, value any) string {
		return foreign(t, jwt.SigningMethodHS256, secret, func(_ *jwt.Token, c jwt.MapClaims) {
			if c[name] = value; value == nil {
				delete(c, name)
			}
		})
	}
	header := func(name, value string) string {
		return foreign(t, jwt.SigningMethodHS256, secret, func(draft *jwt.Token, _ jwt.MapClaims) { draft.Header[name] = value })
	}
	unchanged := func(*jwt.Token, jwt.MapClaims) {}
	good := claim("iss", "anyone")
	for name, test := range map[string]struct{ signed, complaint string }{
		"other claims":     {good, ""},
		"other headers":    {header("kid", "1"), ""},
		"a list for aud":   {claim("aud", []string{"other", "seckill"}), ""},
		"a fractional exp": {claim("exp", float64(time.Now().Unix())+99.5), ""},
		"expired":          {claim("exp", time.Now().Unix()-1), "expired"},
		"no exp":           {claim("exp", nil), "needs an exp"},
		"too early":        {claim("nbf", time.Now().Unix()+99), "nbf"},
		"no aud":           {claim("aud", nil), "aud"},
		"another aud":      {claim("aud", "other"), "aud"},
		"no sub":           {claim("sub", nil), "sub"},
		"a numeric sub":    {claim("sub", 7), "sub"},
		"the shop as sub":  {claim("sub", "shop/funding"), "slash"},
		"another secret":   {foreign(t, jwt.SigningMethodHS256, secret+"x", unchanged), "not signed"},
		"HS512":            {foreign(t, jwt.SigningMethodHS512, secret, unchanged), "not signed"},
		"alg none":         {header("alg", "none"), "not signed"},
		"no signature":     {good[:strings.LastIndex(good, ".")+1], "not signed"},
		"a fourth part":    {good + ".x", "not signed"},
		"nothing":          {"", "not a JWT"},
	} {
		id, err := newSigner(t).Verify(test.signed)
		if test.complaint == "" && (err != nil || id != token.Identity{Subject: "ann"}) ||
			test.complaint != "" && (err == nil || !strings.Contains(err.Error(), test.complaint)) {
			t.Errorf("%s: got %+v, %v; want the complaint %q", name, id, err, test.complaint)
		}
	}
}

func TestAShortSecretIsRefused(t *testing.T) {
	if _, err := token.NewSigner([]byte(secret[1:])); err == nil {
		t.Error("31 bytes were accepted")
	}
}

func FuzzVerifyAcceptsNothingThatTheLibraryRefuses(f *testing.F) {
	signer := newSigner(f)
	good, err := signer.Sign(token.Identity{Subject: "张+三", Role: token.Admin}, time.Hour)
	if id, verifyErr := signer.Verify(good); err != nil || verifyErr != nil || id.Subject != "张+三" || id.Role != token.Admin {
		f.Fatal(id, err, verifyErr)
	}
	f.Add(good)
	f.Add("..")
	f.Fuzz(func(t *testing.T, signed string) {
		if _, err := signer.Verify(signed); err != nil {
			return
		}
		_, err := jwt.Parse(signed, func(*jwt.Token) (any, error) { return []byte(secret), nil },
			jwt.WithValidMethods([]string{"HS256"}), jwt.WithAudience("seckill"), jwt.WithExpirationRequired())
		if err != nil {
			t.Errorf("accepted %q: %v", signed, err)
		}
	})
}

func BenchmarkVerify(b *testing.B) {
	signer := newSigner(b)
	signed := foreign(b, jwt.SigningMethodHS256, secret, func(*jwt.Token, jwt.MapClaims) {})
	b.Run("ours", func(b *testing.B) {
		for b.Loop() {
			if _, err := signer.Verify(signed); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("jwt.Parse", func(b *testing.B) {
		for b.Loop() {
			if _, err := jwt.ParseWithClaims(signed, &jwt.RegisteredClaims{}, func(*jwt.Token) (any, error) { return []byte(secret), nil }); err != nil {
				b.Fatal(err)
			}
		}
	})
}
