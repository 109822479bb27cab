package services_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
)

func TestInput(t *testing.T) {
	t.Parallel()
	s := open(t, setup{orders: 1, flags: []string{unlimited}})
	s.run("a wrong body names its field and changes nothing", wrongBodies)
	s.run("a wrong parameter or key is named", wrongParametersAndKeys)
	s.run("wrong paths and methods get problems", wrongPathsAndMethods)
	s.run("what ordinary clients send works", ordinaryClients)
	s.run("ids and names stay text", idsStayText)
	s.run("ids that differ are different", idsThatDifferAreDifferent)
	s.run("lists are paged oldest first", listsArePaged)
}

func wrongBodies(s shop) {
	product, dear := s.product(10, object{"per_buyer_limit": 0}), s.product(1e9, object{"price": 1e15, "per_buyer_limit": 0})
	payer, payee := s.buyer(100), s.buyer(0)
	order := s.seckill(payer, product).is("201")
	// Each request has a good body with a gap for the fields that are wrong.
	for request, c := range map[string]struct {
		body  string
		wrong map[string][]string
	}{
		"POST /v1/orders": {`{"product_id":"` + product + `",%s}`, map[string][]string{
			"quantity": {`-5`, `0`, `1.5`, `9223372036854775807`, `9223372036854775808`, `1e400`, `"1"`, `true`, `null`, `[1]`},
			"Quantity": {`1`}, "buyer_id": {`"bob"`},
		}},
		"POST /v1/seckill/" + product: {`{%s}`, map[string][]string{"quantity": {`2`}}},
		"POST /v1/products": {`{"name":"n","price":1,"stock":1,%s}`, map[string][]string{
			"id": {`""`, `" a"`, `"a\u00a0"`, `"a/b"`, `".."`, `"a\nb"`, `"a\u0000"`, `7`, `null`, `"` + strings.Repeat("鞋", 43) + `"`},
		}},
		"PATCH /v1/products/" + product: {`{%s}`, map[string][]string{
			"id": {`"other"`}, "stock": {`5`}, "name": {`""`, `" "`, `null`, `5`, `"` + strings.Repeat("n", 513) + `"`},
			"price": {`-1`, `9.99`, `"9"`, `null`, `1000000000000001`}, "per_buyer_limit": {`-1`}, "hold_seconds": {`0`, `31536001`},
			"sale_starts_at": {`"2030-01-31T20:00:00"`, `"2030-01-31"`, `"31/01/2030 20:00"`, `1896091200`, `""`, `"2030-02-30T00:00:00Z"`},
		}},
		"POST /v1/products/" + product + "/restock": {`{%s}`, map[string][]string{"quantity": {`0`, `-10`, `1000000000000`, `-9223372036854775808`}}},
		"POST /v1/orders/" + order.ID + "/confirm":  {`{%s}`, map[string][]string{"reference": {`""`, `12`, `"` + strings.Repeat("r", 256) + `"`}}},
		"POST /v1/accounts":                         {`{"id":"new",%s}`, map[string][]string{"balance": {`-1`, `0.5`, `9223372036854775807`}}},
		"POST /v1/accounts/" + payer + "/deposits":  {`{%s}`, map[string][]string{"amount": {`0`, `-1`, `9223372036854775807`}}},
		"POST /v1/transfers": {`{"from":"` + payer + `","amount":1,%s}`, map[string][]string{
			"to": {`"` + payer + `"`, `"shop/sales"`, `""`}, "memo": {`"hi"`},
		}},
	} {
		for field, values := range c.wrong {
			for _, value := range values {
				s.send(admin, request, nil, newKey(), raw(fmt.Sprintf(c.body, `"`+field+`":`+value))).refuses(422, field)
			}
		}
	}
	s.order("ann", dear, 10_000).refuses(422, "quantity")
	s.transfer(payer, payee, -1, newKey()).refuses(422, "amount")
	s.send("ann", "POST /v1/orders", object{"quantity": 1}).refuses(422, "product_id")
	s.send(admin, "PATCH /v1/products/"+product, object{"sale_starts_at": "2030-01-02T00:00:00Z", "sale_ends_at": "2030-01-01T00:00:00Z"}).
		refuses(422, "sale_ends_at")
	for _, request := range []string{"POST /v1/orders", "PATCH /v1/products/" + product} {
		for _, body := range []string{``, `null`, `[]`, `{"quantity":1`, `{} {}`, `quantity=1`, `{"name":"a","name":"b"}`, "{\"name\":\"\xff\"}"} {
			s.send(admin, request, nil, raw(body)).refuses(400, "JSON")
		}
		s.send(admin, request, nil, raw(`{}`+strings.Repeat(" ", 64<<10))).refuses(413, "65536")
	}

	now := s.send(nobody, "GET /v1/products/"+product, nil)
	equal(s, "the product", fmt.Sprint(now.Name, now.Price, now.Stock), "A thing100 9")
	equal(s, "the balance", s.balance(payer), 100)
	equal(s, "the orders", len(list[reply](s, "/v1/orders?status=pending&product_id="+product)), 1)
}

func wrongParametersAndKeys(s shop) {
	for query, field := range map[string]string{
		"limit=0": "limit", "limit=1001": "limit", "limit=ten": "limit", "limit=99999999999999999999": "limit", "limit=1&limit=2": "limit",
		"cursor=2": "cursor", "status=shipped": "status", "page=2": "page",
	} {
		s.send(admin, "GET /v1/orders?"+query, nil).refuses(422, field)
	}
	s.send(admin, "GET /v1/orders?status=%zz", nil).refuses(400, "query")
	s.send(admin, "GET /v1/reports?since=yesterday", nil).refuses(422, "since")

	product, payer := s.product(1, nil), s.buyer(1)
	for _, r := range []reply{
		s.restock(product, 1), s.deposit(payer, 1), s.transfer(payer, s.buyer(0), 1),
		s.seckill(payer, product, key(strings.Repeat("k", 256))), s.seckill(payer, product, key(`""`)), s.seckill(payer, product, key("a"), key("b")),
	} {
		r.refuses(422, "Idempotency-Key")
	}
	s.seckill(payer, product, key(strings.Repeat("k", 255))).is("201")
}

func wrongPathsAndMethods(s shop) {
	s.send(admin, "GET /v1/nothing", nil).is("not_found")
	s.send(admin, "GET /v1/orders", nil, via(s.Inventories[0])).is("not_found")
	wrongMethod := s.send(admin, "DELETE /v1/products/p", nil)
	wrongMethod.refuses(405)
	equal(s, "Allow lists the methods", containsAll(wrongMethod.header.Get("Allow"), "GET", "PATCH"), true)

	for _, id := range []string{"missing", "%FF", "%00", "a%2Fb", "%27%20OR%201=1--", strings.Repeat("x", 2000)} {
		for pattern, body := range map[string]object{
			"GET /v1/products/{id}": nil, "PATCH /v1/products/{id}": {"price": 1}, "POST /v1/products/{id}/restock": {"quantity": 1},
			"GET /v1/products/{id}/movements": nil, "POST /v1/seckill/{id}": nil, "GET /v1/orders/{id}": nil, "POST /v1/orders/{id}/pay": nil,
			"GET /v1/accounts/{id}": nil, "GET /v1/accounts/{id}/entries": nil, "POST /v1/accounts/{id}/deposits": {"amount": 1},
		} {
			r := s.send(admin, strings.Replace(pattern, "{id}", id, 1), body, newKey())
			if r.status != http.StatusNotFound && (id == "missing" || r.status != http.StatusUnprocessableEntity) {
				s.Errorf("%s with %.20s: got %.200s", pattern, id, r.body)
			}
		}
		equal(s, "orders of an unknown buyer", len(list[reply](s, "/v1/orders?buyer_id="+id)), 0)
	}
}

func ordinaryClients(s shop) {
	product := s.product(100, object{"per_buyer_limit": 0})
	body := `{"product_id":"` + product + `","quantity":2}`
	chunked := func(r *http.Request) { r.ContentLength = -1 }
	for name, options := range map[string][]option{
		"a charset":         {raw(body), header("Content-Type", "application/json; charset=UTF-8")},
		"curl -d":           {raw(body), header("Content-Type", "application/x-www-form-urlencoded")},
		"fetch":             {raw(body), header("Content-Type", "text/plain;charset=UTF-8")},
		"chunked":           {raw(body), chunked},
		"100-continue":      {raw(body), header("Expect", "100-continue")},
		"a file of Notepad": {raw("\uFEFF" + strings.ReplaceAll(body, ",", ",\r\n\t") + "\r\n")},
		"a float":           {raw(strings.Replace(body, ":2}", ":2.0}", 1))},
		"escapes":           {raw(strings.ReplaceAll(body, "p", `\u0070`))},
	} {
		equal(s, name, s.send("ann", "POST /v1/orders", nil, options...).Amount, 200)
	}
	for _, options := range [][]option{{raw(`{}`)}, {raw(`null`)}, {raw(``), chunked}} {
		s.seckill(s.name("buyer"), product, options...).is("201")
	}
	s.send(admin, "PATCH /v1/products/"+product, object{"price": 1}, header("Content-Type", "application/merge-patch+json")).is("200")
}

func idsStayText(s shop) {
	for _, id := range []string{
		"球鞋", "ann+sale@example.com", "auth0|42", "two words", "50%", "%41", "a?b#c&d=e", `'; DROP TABLE orders; --`, `"\`, "<b>", "{x}", "👟", "@name",
		strings.Repeat("é", 64),
	} {
		s.product(1, object{"id": id, "name": id})
		s.send(admin, "POST /v1/accounts", object{"id": id, "balance": 100}).is("201")
		order := s.seckill(id, id, key("k"+id)).is("201")
		equal(s, "who paid", s.act(id, "pay", order).is("200").PaidBy, id)
		equal(s, "the name", s.send(nobody, "GET /v1/products/"+url.PathEscape(id), nil).is("200").Name, id)
		equal(s, "the account", s.send(id, "GET /v1/accounts/"+url.PathEscape(id), nil).is("200").ID, id)
		equal(s, "orders of "+id, len(list[reply](s, "/v1/orders?"+url.Values{"product_id": {id}, "buyer_id": {id}}.Encode())), 1)
	}
}

func idsThatDifferAreDifferent(s shop) {
	ids, shared := []string{"cafe", "Cafe", "café", "cafe\u0301", "7", "07"}, s.product(10, nil)
	for i, id := range ids {
		s.product(i, object{"id": id})
		s.send(admin, "POST /v1/accounts", object{"id": id, "balance": i}).is("201")
		s.seckill(id, shared, key("same")).is("201")
	}
	for i, id := range ids {
		equal(s, "the stock and balance of "+id, [2]int{s.stock(id), s.balance(id)}, [2]int{i, i})
	}
	equal(s, "the stock that each of them bought from", s.stock(shared), 10-len(ids))
	s.send(admin, "POST /v1/products", object{"id": "cafe", "name": "Again", "price": 1, "stock": 9}).is("already_exists")
	s.send(admin, "POST /v1/accounts", object{"id": "cafe", "balance": 0}).is("already_exists")
}

func listsArePaged(s shop) {
	product, buyer := s.product(200, object{"per_buyer_limit": 0}), s.buyer(1000)
	var placed []string
	for range 6 {
		placed = append(placed, s.act(buyer, "pay", s.order(buyer, product, 1).is("201")).is("200").ID)
	}
	for _, limit := range []string{"1", "3", "4", "1000"} {
		var orders, moved, charged []string
		for _, o := range list[reply](s, "/v1/orders?status=paid&buyer_id="+buyer+"&limit="+limit) {
			orders = append(orders, o.ID)
		}
		for _, m := range list[reply](s, "/v1/products/"+product+"/movements?limit="+limit) {
			moved = append(moved, m.Reference)
		}
		for _, e := range list[reply](s, "/v1/accounts/"+buyer+"/entries?limit="+limit)[1:] {
			charged = append(charged, e.OrderID)
		}
		equal(s, "pages of "+limit, fmt.Sprint(orders, moved, charged), fmt.Sprint(placed, placed, placed))
	}
	products := list[reply](s, "/v1/products?limit=2")
	equal(s, "the newest product", products[len(products)-1].ID, product)

	path := "GET /v1/orders?product_id=" + product
	equal(s, "a full last page has a cursor", strings.Contains(s.send(admin, path+"&limit=6", nil).body, "next_cursor"), false)
	s.expect(crowd(100, func(int) reply { return s.order(buyer, product, 1) }), outcomes{"201": 100})
	equal(s, "orders on a default page", strings.Count(s.send(admin, path, nil).body, `"buyer_id"`), 100)
}
