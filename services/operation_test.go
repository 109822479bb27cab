package services_test

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestOperation(t *testing.T) {
	t.Parallel()
	s := open(t, setup{orders: 1, damaged: true})
	s.run("a sale is counted and not logged", aSaleIsCountedAndNotLogged)
	s.run("clients cannot add to the metrics", clientsCannotAddToTheMetrics)
	s.run("an admin's change is logged under its request id", anAdminsChangeIsLogged)
	s.run("every number survives JavaScript", everyNumberSurvivesJavaScript)
	s.run("an internal error gives only a request id", anInternalErrorGivesOnlyARequestID) // last, as it breaks the database
}

func aSaleIsCountedAndNotLogged(s shop) {
	product := s.product(30, object{"per_buyer_limit": 0})
	s.expect(crowd(20, func(int) reply { return s.order(s.name("buyer"), product, 2, key("k")) }), outcomes{"201": 15, "sold_out": 5})
	for sample, want := range map[string]float64{
		`seckill_requests_total{outcome="ok",route="POST /v1/orders",status="201"}`:       15,
		`seckill_requests_total{outcome="sold_out",route="POST /v1/orders",status="409"}`: 5,
		`seckill_request_duration_seconds_count{route="POST /v1/orders"}`:                 20,
		"seckill_units_sold_total": 30, "seckill_database_up": 1, "seckill_lock_store_up": 1, "seckill_degraded": 0, "lockkit_waiters": 0,
	} {
		s.eventually(sample, func() bool { return s.metric(sample, s.Orders...) == want })
	}
	equal(s, "the groups hold the orders", s.metric("seckill_group_size_sum", s.Orders...) >= 15, true)
	equal(s, "locks are counted", s.metric(`lockkit_acquisitions_total`, s.Orders...) > 0, true)
	equal(s, "a log line for a purchase", s.log.line("POST /v1/orders"), "")
}

func clientsCannotAddToTheMetrics(s shop) {
	s.send("marker", "GET /marker", nil).is("not_found")
	s.send("marker", "MARKER /v1/orders", nil).refuses(405)
	s.seckill("marker", "marker").is("not_found")
	equal(s, "a label holds a client's text", strings.Contains(strings.ToLower(s.send(nobody, "GET /metrics", nil).body), "marker"), false)
}

func anAdminsChangeIsLogged(s shop) {
	product := s.product(1, object{"id": `a "quoted" id`})
	equal(s, "the request id", s.restock(product, 1, newKey(), header("X-Request-Id", "trace-7")).header.Get("X-Request-Id"), "trace-7")
	s.eventually("the log line", func() bool { return s.log.line(`"request_id":"trace-7"`) != "" })
	var line struct{ Service, Instance, Caller, Path string }
	s.check(json.Unmarshal([]byte(s.log.line("trace-7")), &line))
	equal(s, "the line", line.Service+" "+line.Instance+" "+line.Caller+" "+line.Path, "inventory inventory-1 admin /v1/products/"+product+"/restock")

	for _, unfit := range []string{"two words", strings.Repeat("x", 65)} {
		equal(s, "an unfit request id is kept", s.send(nobody, "GET /v1/orders", nil, header("X-Request-Id", unfit)).RequestID == unfit, false)
	}
}

func everyNumberSurvivesJavaScript(s shop) {
	p := s.purchase(1e15, object{"id": "9007199254740993", "price": 1e15})
	number := regexp.MustCompile(`":(-?\d+)`)
	for _, r := range []reply{
		s.act(admin, "pay", p.reply), s.send(admin, "GET /v1/products/"+p.product, nil),
		s.send(admin, "GET /v1/products/"+p.product+"/movements", nil), s.send(admin, "GET /v1/accounts/"+p.BuyerID+"/entries", nil),
	} {
		for _, match := range number.FindAllStringSubmatch(r.is("200").body, -1) {
			if n := must(strconv.ParseInt(match[1], 10, 64)); max(n, -n) >= 1<<53 {
				s.Errorf("a double cannot hold %d in %s", n, r.body)
			}
		}
	}
}

func anInternalErrorGivesOnlyARequestID(s shop) {
	product := s.product(1, nil)
	_, err := s.db.ExecContext(s.Context(), "ALTER TABLE movements RENAME TO mislaid")
	s.check(err)
	r := s.seckill("ann", product).is("internal")
	equal(s, "the reply names the table", strings.Contains(r.body, "movements"), false)
	s.eventually("the log has the cause", func() bool { return s.log.line(r.RequestID, "movements") != "" })
	equal(s, "the stock", s.stock(product), 1)
}
