package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

// A deployment is a shop that attack and audit know only by its URLs.
type deployment struct {
	fleet.Config
	*fleet.Fleet
}

func deploy(t *testing.T, lock string, flags ...string) deployment {
	t.Helper()
	d := deployment{Config: fleet.Config{
		Binary: sandboxtest.Binary(t), Database: sandboxtest.Database(t), PaymentDatabase: sandboxtest.SQLite(t),
		Lock: lock, Flags: flags, Orders: 3, Inventories: 1, Payments: 1,
	}}
	var err error
	if d.Fleet, err = fleet.Start(t.Context(), d.Config); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = d.Close() })
	return d
}

func (d deployment) attack(t *testing.T, args ...string) *invocation {
	t.Helper()
	return invoke(t, []string{"SECKILL_SECRET=" + d.Fleet.Secret}, append([]string{
		"attack", "--order", strings.Join(fleet.URLs(d.Fleet.Orders), ","),
		"--inventory", d.Fleet.Inventories[0].URL + "/", "--payment", d.Fleet.Payments[0].URL + "/v1",
	}, args...)...)
}

func (d deployment) audit(t *testing.T) *invocation {
	t.Helper()
	return invoke(t, []string{"SECKILL_PAYMENT_DB=" + d.PaymentDatabase}, "audit", "--db", d.Database)
}

func TestAttackAndAuditPassASoundShop(t *testing.T) {
	t.Parallel()
	shop := deploy(t, "local")
	for scenario, size := range map[string][]string{
		"transfer": {"--stock=1100", "--buyers=1200"}, // more than a page, and more than a buyer's rate
		"order":    {"--stock=40"},
		"checkout": {"--stock=30"},
	} {
		proof := parseProof(t, shop.attack(t, append(size, "--json", "--scenario", scenario)...).exits(t, 0))
		if r := proof.Runs[0]; proof.Verdict != "held" || r.Sold == 0 || r.Sold != r.Stock && scenario != "checkout" {
			t.Errorf("%+v", proof)
		}
	}
	if output := shop.audit(t).exits(t, 0); !strings.Contains(output, "Products: 2.") || !strings.Contains(output, "OK") {
		t.Error(output)
	}
	invoke(t, nil, "audit", "--db", shop.Database).complains(t, "--payment-db")
	invoke(t, []string{"SECKILL_SECRET=" + strings.Repeat("x", 32)}, "attack", shop.Fleet.Orders[0].URL).complains(t, "signing secret")
}

func TestAttackAndAuditCatchAShopThatOversells(t *testing.T) {
	t.Parallel()
	shop := deploy(t, "none", "--fence=false")
	if output := shop.attack(t, "--stock=300").exits(t, int(exitViolated)); !strings.Contains(output, "OVERSOLD by") {
		t.Error(output)
	}
	if output := shop.audit(t).exits(t, int(exitViolated)); !strings.Contains(output, "supplied with 300 units") {
		t.Error(output)
	}
}

func TestAttackGoesOnlyWhereItIsTold(t *testing.T) {
	t.Parallel()
	var strays atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { strays.Add(1) }))
	defer elsewhere.Close()
	redirector := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect))
	defer redirector.Close()

	env := []string{"SECKILL_SECRET=" + strings.Repeat("x", 32), "SECKILL_PAYMENT=" + elsewhere.URL}
	closed := closedAddress(t)
	for cause, args := range map[string][]string{
		"307":                     {redirector.URL},
		"give the URL":            {},
		"--payment":               {"--scenario=transfer", "--order", redirector.URL},
		"is not the URL":          {closed},
		"http://host:port":        {"http://me:hunter2@" + closed},
		closed:                    {"http://" + closed},
		`unknown scenario "raid"`: {"--scenario=raid", redirector.URL},
	} {
		invoke(t, env, append([]string{"attack"}, args...)...).complains(t, cause)
	}
	if strays.Load() > 0 {
		t.Errorf("%d requests went elsewhere", strays.Load())
	}
}

func TestAuditExplainsBadInput(t *testing.T) {
	t.Parallel()
	closed := closedAddress(t)
	for cause, url := range map[string]string{"typo.db": "sqlite:typo.db", closed: "mysql://me:hunter2@" + closed + "/shop", "must begin with": "shop.db"} {
		invoke(t, nil, "audit", "--db", url).complains(t, cause)
	}
}
