package deploy_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

const (
	placesInAll, placesForProduct, placesForToken = 4096, 3072, 16

	// stallHeader makes a stand-in keep a request until the rig resumes, and then echo its body.
	stallHeader = "Stall"
	patience    = time.Minute
)

var (
	passed = answer{Status: 200}
	busy   = answer{Status: 503, Code: "busy", RetryAfter: "1"}
)

// buyer is one connection to the gateway, on which a test can leave a request unanswered or half sent.
type buyer struct {
	t       *testing.T
	conn    net.Conn
	replies *bufio.Reader
}

func bearer(n int) string { return fmt.Sprintf("Bearer head.claims.%dx%s", n, strings.Repeat("x", 42)) }

// begin sends the headers of a POST that will stall. Each of more is a further header.
func (g *gatewayRig) begin(path, authorization string, more ...string) buyer {
	g.t.Helper()
	conn, err := new(net.Dialer).DialContext(g.t.Context(), "tcp", g.addrs["gateway:8080"])
	must(g.t, err)
	g.t.Cleanup(func() { _ = conn.Close() })
	must(g.t, conn.SetDeadline(time.Now().Add(patience)))
	head := "POST " + path + " HTTP/1.1\r\nHost: shop\r\nAuthorization: " + authorization + "\r\n" + stallHeader + ": yes\r\n"
	for _, header := range more {
		head += header + "\r\n"
	}
	b := buyer{g.t, conn, bufio.NewReader(conn)}
	b.write(head + "\r\n")
	return b
}

// occupy takes a place at the gateway, and returns once the purchase has reached an instance.
func (g *gatewayRig) occupy(product, authorization string) buyer {
	g.t.Helper()
	b := g.begin("/v1/seckill/"+product, authorization)
	select {
	case <-g.stalled:
	case <-time.After(patience):
		g.t.Fatalf("a purchase of %s with %q did not reach an instance", product, authorization)
	}
	return b
}

func (b buyer) write(text string) {
	b.t.Helper()
	_, err := io.WriteString(b.conn, text)
	must(b.t, err)
}

// expect returns the body of the next reply.
func (b buyer) expect(status int) string {
	b.t.Helper()
	reply, err := http.ReadResponse(b.replies, nil)
	must(b.t, err)
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	must(b.t, err)
	if reply.StatusCode != status {
		b.t.Fatalf("got %s %s; want %d", reply.Status, body, status)
	}
	return string(body)
}

func TestTheGatewayRefusesPurchasesBeyondThoseThatMayWait(t *testing.T) {
	t.Parallel()
	rig := newGatewayRig(t)
	var waiting []buyer
	for n := range placesForProduct {
		waiting = append(waiting, rig.occupy("hot", bearer(n)))
	}
	rig.expect("8080", "POST", "/v1/seckill/hot", "", busy)
	rig.expect("8080", "POST", "/v1/seckill/hot?", "{}", busy)
	rig.expect("8080", "POST", "/v1/orders", "{\"quantity\": 1,\n \"product_id\" : \"hot\"}", busy)
	rig.expect("8080", "POST", "/v1/seckill/hotter", "", passed, "order POST /v1/seckill/hotter")
	rig.expect("8080", "POST", "/v1/orders", `{"product_id":"cold"}`, passed, "order POST /v1/orders")

	for n := placesForProduct; n < placesInAll; n++ {
		waiting = append(waiting, rig.occupy(fmt.Sprint("other-", n), bearer(n)))
	}
	rig.expect("8080", "POST", "/v1/seckill/cold", "", busy)
	rig.expect("8080", "POST", "/v1/orders", `{"product_id":"cold"}`, busy)
	rig.expect("8080", "POST", "/v1/orders/1/pay", "", passed, "order POST /v1/orders/1/pay")
	rig.expect("8080", "GET", "/v1/orders", "", passed, "order GET /v1/orders")

	rig.resume()
	for _, b := range waiting {
		b.expect(http.StatusOK)
	}
	rig.expect("8080", "POST", "/v1/seckill/hot", "", passed, "order POST /v1/seckill/hot")
}

func TestOneTokenCannotTakeTheGatewaysPlaces(t *testing.T) {
	t.Parallel()
	rig := newGatewayRig(t)
	for range placesForToken {
		rig.occupy("hot", bearer(1))
	}
	rig.begin("/v1/seckill/cold", bearer(1)).expect(http.StatusServiceUnavailable)
	rig.begin("/v1/seckill/hot", "bEARER  "+bearer(1)[len("Bearer"):]).expect(http.StatusServiceUnavailable)
	rig.occupy("hot", bearer(2))
}

func TestACrashedWorkerOfTheGatewayKeepsNoPlaces(t *testing.T) {
	t.Parallel()
	rig := newGatewayRig(t)
	for n := range placesInAll {
		rig.occupy(fmt.Sprint(n/placesForProduct), bearer(n/placesForToken))
	}
	refused := rig.begin("/v1/seckill/0", bearer(0))
	pid, err := strconv.Atoi(captures(`"request_id":"(\d+)-`, refused.expect(http.StatusServiceUnavailable))[0])
	must(t, err)
	worker, err := os.FindProcess(pid)
	must(t, err)
	must(t, worker.Kill())
	if _, err := refused.replies.ReadByte(); !errors.Is(err, io.EOF) {
		t.Fatalf("the connection outlived its worker: %v", err)
	}
	rig.resume()
	rig.begin("/v1/seckill/0", bearer(0)).expect(http.StatusOK)
}

func TestAPurchaseTakesNoPlaceUntilItsBodyHasArrived(t *testing.T) {
	t.Parallel()
	const body = `{"product_id":"hot"}`
	for framing, rest := range map[string]string{
		fmt.Sprint("Content-Length: ", len(body)): body,
		"Transfer-Encoding: chunked":              fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body),
	} {
		t.Run(framing, func(t *testing.T) {
			t.Parallel()
			rig := newGatewayRig(t)
			var slow []buyer
			for range placesForToken + 1 {
				b := rig.begin("/v1/orders", bearer(1), framing, "Expect: 100-continue")
				b.expect(http.StatusContinue) // so the gateway is waiting for the body
				slow = append(slow, b)
			}
			rig.resume()
			for _, b := range slow {
				b.write(rest)
				if got := b.expect(http.StatusOK); got != body {
					t.Errorf("the instance got %q; want %q", got, body)
				}
			}
		})
	}
}

func TestAPurchaseThatOutgrowsTheBodyLimitIsRefused(t *testing.T) {
	t.Parallel()
	const tooLarge = 64<<10 + 1
	b := newGatewayRig(t).begin("/v1/orders", bearer(1), "Transfer-Encoding: chunked")
	b.write(fmt.Sprintf("%x\r\n%s", tooLarge, strings.Repeat(" ", tooLarge)))
	if got := b.expect(http.StatusRequestEntityTooLarge); !strings.Contains(got, `"code":"invalid_request"`) {
		t.Errorf("got %s", got)
	}
}
