package services_test

import (
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"
)

func TestAccess(t *testing.T) {
	t.Parallel()
	s := open(t, setup{})
	s.run("every route and role", everyRouteAndRole)
	s.run("bad tokens are refused", badTokensAreRefused)
	s.run("tokens from other libraries work", tokensFromOtherLibrariesWork)
	s.run("a buyer lists only their own orders", aBuyerListsOnlyTheirOwnOrders)
	s.run("every service serves the document", everyServiceServesTheDocument)
}

type rights struct{ nobody, owner, stranger, admin, orderService string }

func public() rights            { return rights{"200", "200", "200", "200", "200"} }
func signedIn(ok string) rights { return rights{"unauthorized", ok, ok, ok, "forbidden"} }
func owned(ok string) rights    { return rights{"unauthorized", ok, "not_found", ok, "forbidden"} }
func adminOnly(ok string) rights {
	return rights{"unauthorized", "forbidden", "forbidden", ok, "forbidden"}
}
func internal(ok string) rights {
	return rights{"unauthorized", "forbidden", "forbidden", "forbidden", ok}
}

type routeCase struct {
	id   string
	body object
	want rights
}

// routeCases has a request that can succeed for each operation of the document.
func routeCases(s shop, owner string) map[string]routeCase {
	product := s.product(100, object{"per_buyer_limit": 0})
	place := func() reply { return s.order(owner, product, 1).is("201") }
	// Charges made here have no order, so each is refunded or declined: the audit wants no net charge.
	stray := s.send(orderService, "POST /v1/charges", object{"order_id": s.name("o"), "attempt": 1, "from": owner, "amount": 1}).is("201")
	s.send(orderService, "POST /v1/charges/"+stray.ID+"/refund", nil).is("201")

	return map[string]routeCase{
		"POST /v1/products":               {"", object{"id": s.name("p"), "name": "n", "price": 1, "stock": 1}, adminOnly("201")},
		"GET /v1/products":                {"", nil, public()},
		"GET /v1/products/{id}":           {product, nil, public()},
		"PATCH /v1/products/{id}":         {product, object{"name": "Renamed"}, adminOnly("200")},
		"POST /v1/products/{id}/restock":  {product, object{"quantity": 1}, adminOnly("200")},
		"GET /v1/products/{id}/movements": {product, nil, adminOnly("200")},

		"POST /v1/seckill/{id}":        {s.product(10, nil), nil, signedIn("201")},
		"POST /v1/orders":              {"", object{"product_id": product, "quantity": 1}, signedIn("201")},
		"GET /v1/orders":               {"", nil, signedIn("200")},
		"GET /v1/orders/{id}":          {place().ID, nil, owned("200")},
		"POST /v1/orders/{id}/pay":     {place().ID, nil, owned("200")},
		"POST /v1/orders/{id}/cancel":  {place().ID, nil, owned("200")},
		"POST /v1/orders/{id}/confirm": {place().ID, object{"reference": "card-1"}, adminOnly("200")},
		"POST /v1/orders/{id}/refund":  {s.act(owner, "pay", place()).is("200").ID, nil, adminOnly("200")},
		"GET /v1/reports":              {"", nil, adminOnly("200")},
		"GET /v1/discrepancies":        {"", nil, adminOnly("200")},

		"POST /v1/accounts":               {"", object{"id": s.name("a"), "balance": 1}, adminOnly("201")},
		"GET /v1/accounts/{id}":           {owner, nil, owned("200")},
		"POST /v1/accounts/{id}/deposits": {owner, object{"amount": 1}, adminOnly("201")},
		"GET /v1/accounts/{id}/entries":   {owner, nil, owned("200")},
		"POST /v1/transfers":              {"", object{"from": owner, "to": s.buyer(0), "amount": 1}, owned("201")},
		"POST /v1/charges":                {"", object{"order_id": s.name("o"), "attempt": 1, "from": "no-account", "amount": 1}, internal("201")},
		"GET /v1/charges":                 {"", nil, internal("200")},
		"POST /v1/charges/{id}/refund":    {stray.ID, nil, internal("201")},

		"GET /healthz":      {"", nil, public()},
		"GET /readyz":       {"", nil, public()},
		"GET /metrics":      {"", nil, public()},
		"GET /openapi.json": {"", nil, public()},
	}
}

func everyRouteAndRole(s shop) {
	owner := s.buyer(10_000)
	cases := routeCases(s, owner)
	for pattern, route := range contract().byPattern {
		c, covered := cases[pattern]
		if !covered {
			s.Errorf("%s has no case", pattern)
			continue
		}
		try := func(caller string) string {
			return s.send(caller, strings.Replace(pattern, "{id}", c.id, 1), c.body, newKey()).outcome
		}
		got := rights{nobody: try(nobody), stranger: try("stranger"), orderService: try(orderService), owner: try(owner), admin: try(admin)}
		equal(s, pattern, got, c.want)

		security := route.Spec.Security
		if route.Operation.Security != nil {
			security = *route.Operation.Security
		}
		documented := map[string]bool{}
		for _, requirement := range security {
			for scheme := range requirement {
				documented[scheme] = true
			}
		}
		for scheme, outcome := range map[string]string{"buyer": got.owner, "admin": got.admin, "orderService": got.orderService} {
			equal(s, pattern+" is documented as open to "+scheme, documented[scheme] || len(security) == 0, outcome[0] == '2')
		}
	}
}

// forge signs the usual claims with some changed, or removed by nil.
func forge(method jwt.SigningMethod, secret any, changes jwt.MapClaims) string {
	claims := jwt.MapClaims{"sub": "alice", "aud": "seckill", "exp": time.Now().Add(time.Hour).Unix()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return must(jwt.NewWithClaims(method, claims).SignedString(secret))
}

func badTokensAreRefused(s shop) {
	signed := func(changes jwt.MapClaims) string {
		return "Bearer " + forge(jwt.SigningMethodHS256, []byte(s.Secret), changes)
	}
	buyer, promoted := strings.Split(signed(nil), "."), strings.Split(signed(jwt.MapClaims{"role": "admin"}), ".")
	for name, c := range map[string]struct{ authorization, cause string }{
		"expired":            {signed(jwt.MapClaims{"exp": time.Now().Add(-time.Minute).Unix()}), "expired"},
		"not yet valid":      {signed(jwt.MapClaims{"nbf": time.Now().Add(time.Hour).Unix()}), "nbf"},
		"no exp":             {signed(jwt.MapClaims{"exp": nil}), "exp"},
		"exp in words":       {signed(jwt.MapClaims{"exp": "tomorrow"}), "exp"},
		"no aud":             {signed(jwt.MapClaims{"aud": nil}), "aud"},
		"another aud":        {signed(jwt.MapClaims{"aud": "mail"}), "aud"},
		"no sub":             {signed(jwt.MapClaims{"sub": nil}), "sub"},
		"a numeric sub":      {signed(jwt.MapClaims{"sub": 7}), "sub"},
		"the shop's own sub": {signed(jwt.MapClaims{"sub": "shop/sales"}), "sub"},
		"unsigned":           {"Bearer " + forge(jwt.SigningMethodNone, jwt.UnsafeAllowNoneSignatureType, nil), "HS256"},
		"another algorithm":  {"Bearer " + forge(jwt.SigningMethodHS512, []byte(s.Secret), nil), "HS256"},
		"another secret":     {"Bearer " + forge(jwt.SigningMethodHS256, []byte(s.Secret+"x"), nil), "secret"},
		"altered":            {buyer[0] + "." + promoted[1] + "." + buyer[2], "secret"},
		"not a JWT":          {"Bearer letmein", "JWT"},
		"empty":              {"Bearer", "JWT"},
		"no scheme":          {s.token("alice"), "Bearer"},
		"another scheme":     {"Basic YWxpY2U6", "Bearer"},
	} {
		for _, request := range []string{"GET /v1/orders", "GET /v1/accounts/alice", "GET /v1/products/p/movements"} {
			r := s.send(nobody, request, nil, header("Authorization", c.authorization))
			if r.status != http.StatusUnauthorized || !strings.Contains(r.Detail, c.cause) || r.header.Get("WWW-Authenticate") == "" {
				s.Errorf("%s, %s: got %s, want a challenge that names %q", name, request, r.body, c.cause)
			}
		}
	}
	for _, role := range []string{"Admin", "root", "admin "} {
		s.send(nobody, "GET /v1/reports", nil, header("Authorization", signed(jwt.MapClaims{"role": role}))).is("forbidden")
	}
}

func tokensFromOtherLibrariesWork(s shop) {
	for _, changes := range []jwt.MapClaims{
		nil,
		{"aud": []string{"mail", "seckill"}},
		{"exp": float64(time.Now().Unix()) + 3600.5},
		{"iat": time.Now().Add(time.Minute).Unix(), "iss": "login", "role": "customer"},
	} {
		for _, scheme := range []string{"Bearer ", "bearer ", "BEARER  "} {
			s.send(nobody, "GET /v1/orders", nil, header("Authorization", scheme+forge(jwt.SigningMethodHS256, []byte(s.Secret), changes))).is("200")
		}
	}
}

func aBuyerListsOnlyTheirOwnOrders(s shop) {
	product := s.product(2, nil)
	own, others := s.seckill("ann", product).is("201"), s.seckill("Ann", product).is("201")
	for _, query := range []string{"", "?product_id=" + product, "?buyer_id=ann", "?buyer_id=&status=pending"} {
		body := s.send("ann", "GET /v1/orders"+query, nil).is("200").body
		if !strings.Contains(body, own.ID) || strings.Contains(body, others.ID) {
			s.Errorf("%q lists %s", query, body)
		}
	}
	s.send("ann", "GET /v1/orders?buyer_id=Ann", nil).is("forbidden")
}
