package services_test

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/seckill/seckill/internal/fleet"
	"github.com/seckill/seckill/internal/token"
)

// Callers are named by their token's subject. These three are special.
const (
	nobody       = ""
	admin        = "admin"
	orderService = "order-service"
)

// object is the body of a request.
type object map[string]any

// option changes a request before it is sent.
type option func(*http.Request)

func header(name, value string) option { return func(r *http.Request) { r.Header.Add(name, value) } }
func key(value string) option          { return header("Idempotency-Key", value) }
func newKey() option                   { return key(rand.Text()) }

func via(instance *fleet.Instance) option {
	return func(r *http.Request) { r.URL.Host = strings.TrimPrefix(instance.URL, "http://") }
}

// raw sends a body exactly as it is written.
func raw(text string) option {
	return func(r *http.Request) {
		r.Body, r.ContentLength, r.GetBody = io.NopCloser(strings.NewReader(text)), int64(len(text)), nil
	}
}

// reply has the fields of every resource and problem that the tests look at.
type reply struct {
	ID, Name, Code, Detail, Reference string
	Price, Stock, Amount, Balance     int64

	OrderID   string    `json:"order_id"`
	BuyerID   string    `json:"buyer_id"`
	PaidBy    string    `json:"paid_by"`
	ClosedBy  string    `json:"closed_by"`
	ChargeID  string    `json:"charge_id"`
	RefundID  string    `json:"refund_id"`
	RequestID string    `json:"request_id"`
	LockToken int64     `json:"lock_token,string"`
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	ClosedAt  time.Time `json:"closed_at"`
	// Status is a word in a resource, and a number in a problem.
	Status any

	// outcome is the HTTP status of a success, the code of a problem, or noReply.
	outcome string
	status  int
	header  http.Header
	body    string
	shop    shop
}

const noReply = "no reply"

func (r reply) replayed() bool { return r.header.Get("Idempotent-Replayed") == "true" }

// is ends the test unless the reply has this outcome.
func (r reply) is(outcome string) reply {
	r.shop.Helper()
	if r.outcome != outcome {
		r.shop.Fatalf("got %s, want %s: %s", r.outcome, outcome, r.body)
	}
	return r
}

// refuses checks for an invalid_request whose detail holds the given words.
func (r reply) refuses(status int, words ...string) {
	r.shop.Helper()
	if r.status != status || r.Code != "invalid_request" || !containsAll(r.Detail, words...) {
		r.shop.Errorf("got %d %s, want %d naming %q", r.status, r.body, status, words)
	}
}

// send sends a request such as "GET /v1/products" to the next instance of its service, and holds
// the reply against the OpenAPI document. Any goroutine may call it.
func (s shop) send(caller, request string, body object, options ...option) reply {
	s.Helper()
	method, path, _ := strings.Cut(request, " ")
	var encoded []byte
	if body != nil {
		encoded = must(json.Marshal(body))
	}
	req := must(http.NewRequestWithContext(s.Context(), method, s.instanceFor(path).URL+path, bytes.NewReader(encoded)))
	if caller != nobody {
		req.Header.Set("Authorization", "Bearer "+s.token(caller))
	}
	for _, apply := range options {
		apply(req)
	}
	response, err := s.client.Do(req)
	if err != nil {
		return reply{outcome: noReply, body: err.Error(), shop: s}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return reply{outcome: noReply, body: err.Error(), shop: s}
	}

	r := reply{outcome: fmt.Sprint(response.StatusCode), status: response.StatusCode, header: response.Header, body: string(text), shop: s}
	if strings.Contains(r.header.Get("Content-Type"), "json") && method != http.MethodHead {
		err = json.Unmarshal(text, &r)
	}
	if err == nil {
		err = contract().judge(req, encoded, r)
	}
	if err != nil {
		s.Errorf("%s breaks the contract: %v\n%s", request, err, text)
	}
	if r.Code != "" {
		r.outcome = r.Code
	}
	return r
}

func (s shop) instanceFor(path string) *fleet.Instance {
	instances := s.Orders
	switch resource := strings.TrimPrefix(path, "/v1/"); {
	case strings.HasPrefix(resource, "products"):
		instances = s.Inventories
	case strings.HasPrefix(resource, "accounts"), strings.HasPrefix(resource, "transfers"), strings.HasPrefix(resource, "charges"):
		instances = s.Payments
	}
	return instances[int(s.turn.Add(1))%len(instances)]
}

func (s shop) token(caller string) string {
	identity := token.Identity{Subject: caller}
	if caller == admin || caller == orderService {
		identity.Role = token.Role(caller)
	}
	return must(s.Signer.Sign(identity, time.Hour))
}

// must is for what fails only if the test itself is wrong.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// name returns an id that the deployment has not seen.
func (s shop) name(prefix string) string { return fmt.Sprint(prefix, "-", s.serial.Add(1)) }

// product creates a product at a price of 100, unless the terms say otherwise.
func (s shop) product(stock int, terms object) (id string) {
	s.Helper()
	body := object{"id": s.name("product"), "name": "A thing", "price": 100, "stock": stock}
	maps.Copy(body, terms)
	return s.send(admin, "POST /v1/products", body).is("201").ID
}

// buyer opens an account for a new buyer.
func (s shop) buyer(balance int) (id string) {
	s.Helper()
	return s.send(admin, "POST /v1/accounts", object{"id": s.name("buyer"), "balance": balance}).is("201").ID
}

func (s shop) seckill(buyer, product string, options ...option) reply {
	s.Helper()
	return s.send(buyer, "POST /v1/seckill/"+url.PathEscape(product), nil, options...)
}

func (s shop) order(buyer, product string, quantity int, options ...option) reply {
	s.Helper()
	return s.send(buyer, "POST /v1/orders", object{"product_id": product, "quantity": quantity}, options...)
}

// act pays, cancels or refunds an order.
func (s shop) act(caller, action string, order reply, options ...option) reply {
	s.Helper()
	return s.send(caller, "POST /v1/orders/"+order.ID+"/"+action, nil, options...)
}

func (s shop) restock(product string, quantity int, options ...option) reply {
	s.Helper()
	return s.send(admin, "POST /v1/products/"+url.PathEscape(product)+"/restock", object{"quantity": quantity}, options...)
}

func (s shop) deposit(account string, amount int, options ...option) reply {
	s.Helper()
	return s.send(admin, "POST /v1/accounts/"+url.PathEscape(account)+"/deposits", object{"amount": amount}, options...)
}

func (s shop) transfer(from, to string, amount int, options ...option) reply {
	s.Helper()
	return s.send(from, "POST /v1/transfers", object{"from": from, "to": to, "amount": amount}, options...)
}

func (s shop) stock(product string) int {
	s.Helper()
	return int(s.send(nobody, "GET /v1/products/"+url.PathEscape(product), nil).is("200").Stock)
}

func (s shop) balance(account string) int {
	s.Helper()
	return int(s.send(admin, "GET /v1/accounts/"+url.PathEscape(account), nil).is("200").Balance)
}

// current returns an order as it is now.
func (s shop) current(order reply, options ...option) reply {
	s.Helper()
	return s.send(admin, "GET /v1/orders/"+order.ID, nil, options...).is("200")
}

func (s shop) awaitStatus(order reply, status string, options ...option) reply {
	s.Helper()
	s.eventually("the order is "+status, func() bool {
		order = s.current(order, options...)
		return order.Status == status
	})
	return order
}

// list reads every page of a list, as an admin.
func list[Item any](s shop, path string, options ...option) (items []Item) {
	s.Helper()
	address := must(url.Parse(path))
	for query := address.Query(); ; address.RawQuery = query.Encode() {
		var page struct {
			Items []Item
			Next  string `json:"next_cursor"`
		}
		s.check(json.Unmarshal([]byte(s.send(admin, "GET "+address.String(), nil, options...).is("200").body), &page))
		if items = append(items, page.Items...); page.Next == "" {
			return items
		}
		query.Set("cursor", page.Next)
	}
}

// crowd sends many requests, up to 250 of them at once.
func crowd(n int, request func(i int) reply) []reply {
	replies := make([]reply, n)
	var group errgroup.Group
	group.SetLimit(250)
	for i := range n {
		group.Go(func() error {
			replies[i] = request(i)
			return nil
		})
	}
	_ = group.Wait()
	return replies
}

// startCrowd is crowd in the background. Its channel has a signal for each reply.
func (s shop) startCrowd(n int, request func() reply) (answered <-chan struct{}, wait func() []reply) {
	signals := make(chan struct{}, n)
	return signals, later(s, func() []reply {
		return crowd(n, func(int) reply {
			defer func() { signals <- struct{}{} }()
			return request()
		})
	})
}

// later starts something, and returns a function that waits for its result. So does the end of the test.
func later[T any](s shop, work func() T) (wait func() T) {
	result := make(chan T, 1)
	go func() { result <- work() }()
	wait = sync.OnceValue(func() T { return <-result })
	s.Cleanup(func() { wait() })
	return wait
}

// insist repeats a request for as long as it gets no decision, as a client should.
func (s shop) insist(request func() reply) reply {
	for deadline := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
		r := request()
		if r.outcome != noReply && r.status != http.StatusServiceUnavailable || time.Now().After(deadline) || s.Context().Err() != nil {
			return r
		}
	}
}

// outcomes counts replies by their outcome.
type outcomes map[string]int

func count(replies []reply) outcomes {
	counts := outcomes{}
	for _, r := range replies {
		counts[r.outcome]++
	}
	return counts
}

func (s shop) expect(replies []reply, want outcomes) {
	s.Helper()
	if got := count(replies); !maps.Equal(got, want) {
		s.Errorf("got %v, want %v", got, want)
	}
}
