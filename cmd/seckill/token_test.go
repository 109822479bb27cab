package main

import (
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

func secretFile(t *testing.T, content string) (setting string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return "SECKILL_SECRET_FILE=" + path
}

func TestTokenPrintsAJWTWithTheDocumentedClaims(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		env, args []string
		want      jwt.MapClaims
		ttl       time.Duration
	}{
		{[]string{withSecret}, []string{"--user", "ann+1@例.cn"}, jwt.MapClaims{"sub": "ann+1@例.cn"}, 24 * time.Hour},
		{[]string{withSecret, "SECKILL_USER=boss"}, []string{"--admin", "--ttl=1h"}, jwt.MapClaims{"sub": "boss", "role": "admin"}, time.Hour},
		{[]string{secretFile(t, "\uFEFF"+signingSecret+"\r\n")}, []string{"--user=007"}, jwt.MapClaims{"sub": "007"}, 24 * time.Hour},
	} {
		command := exec.CommandContext(t.Context(), sandboxtest.Binary(t), append([]string{"token"}, c.args...)...)
		command.Env = isolated(c.env...)
		began := time.Now()
		printed, err := command.CombinedOutput()
		if err != nil {
			t.Fatalf("%q: %v: %s", c.args, err, printed)
		}
		claims := jwt.MapClaims{}
		secret := func(*jwt.Token) (any, error) { return []byte(signingSecret), nil }
		if _, err := jwt.ParseWithClaims(strings.TrimSuffix(string(printed), "\n"), claims, secret, jwt.WithValidMethods([]string{"HS256"})); err != nil {
			t.Fatalf("%q printed %q: %v", c.args, printed, err)
		}
		if exp, _ := claims["exp"].(float64); int64(exp) < began.Add(c.ttl).Unix() || int64(exp) > time.Now().Add(c.ttl).Unix() {
			t.Errorf("%q: it expires at %v, want after %v", c.args, time.Unix(int64(exp), 0), c.ttl)
		}
		c.want["aud"], c.want["exp"] = "seckill", claims["exp"]
		if !maps.Equal(claims, c.want) {
			t.Errorf("%q: got %v, want %v", c.args, claims, c.want)
		}
	}
}

func TestTokenExplainsWhyItCannotSign(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		env         []string
		flag, cause string
	}{
		{nil, "--user=ann", "SECKILL_SECRET"},
		{[]string{"SECKILL_SECRET=hunter2"}, "--user=ann", "at least 32"},
		{[]string{secretFile(t, "hunter2\n")}, "--user=ann", "at least 32"},
		{[]string{"SECKILL_SECRET_FILE=" + filepath.Join(t.TempDir(), "missing")}, "--user=ann", "missing"},
		{[]string{withSecret, secretFile(t, signingSecret)}, "--user=ann", "both"},
		{[]string{withSecret}, "--admin", "--user"},
		{[]string{withSecret}, "--user=", "empty"},
		{[]string{withSecret}, "--user=shop/sales", "slash"},
		{[]string{withSecret, "SECKILL_USER=ann"}, "--ttl=0s", "--ttl"},
	} {
		expectComplaint(t, c.env, []string{"token", c.flag}, c.cause)
	}
}
