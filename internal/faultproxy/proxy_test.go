package faultproxy_test

import (
	"errors"
	"io"
	"net"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/sandbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startServer returns a proxy to a server that calls answer for each request.
func startServer(t *testing.T, answer func(conn net.Conn, request string)) *faultproxy.Proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				buffer := make([]byte, 64)
				for n, err := conn.Read(buffer); err == nil; n, err = conn.Read(buffer) {
					answer(conn, string(buffer[:n]))
				}
			}()
		}
	}()
	proxy, err := faultproxy.New(listener.Addr().String())
	check(t, err)
	t.Cleanup(proxy.Close)
	return proxy
}

// startEcho returns a proxy to a server that echoes each request, and reports it on the channel.
func startEcho(t *testing.T) (*faultproxy.Proxy, <-chan string) {
	received := make(chan string, 16)
	return startServer(t, func(conn net.Conn, request string) {
		received <- request
		_, _ = io.WriteString(conn, request)
	}), received
}

func dial(t *testing.T, proxy *faultproxy.Proxy) net.Conn {
	conn, err := net.Dial("tcp", proxy.Addr())
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func exchange(conn net.Conn, request string) error {
	if _, err := io.WriteString(conn, request); err != nil {
		return err
	}
	_, err := io.ReadFull(conn, make([]byte, len(request)))
	return err
}

func TestADropHitsOnlyTheMatchingRequest(t *testing.T) {
	for name, test := range map[string]struct {
		drop      func(*faultproxy.Proxy, string) <-chan struct{}
		delivered int
	}{
		"reply":   {(*faultproxy.Proxy).DropReply, 2},
		"request": {(*faultproxy.Proxy).DropRequest, 1},
	} {
		t.Run(name, func(t *testing.T) {
			proxy, received := startEcho(t)
			conn, dropped := dial(t, proxy), test.drop(proxy, "COMMIT")
			check(t, exchange(conn, "BEGIN"))
			if exchange(conn, "COMMIT") == nil {
				t.Fatal("the reply arrived")
			}
			<-dropped
			if len(received) != test.delivered || proxy.Requests() != 2 {
				t.Errorf("the server received %d of %d requests", len(received), proxy.Requests())
			}
			check(t, exchange(dial(t, proxy), "COMMIT"))
		})
	}
}

// MariaDB answers the first statement of a request before it has run the last.
func TestADroppedReplyIsNoticedOnlyOnceTheServerHasDoneItsWork(t *testing.T) {
	var done atomic.Bool
	proxy := startServer(t, func(conn net.Conn, _ string) {
		_, _ = io.WriteString(conn, "begun")
		time.Sleep(100 * time.Millisecond)
		done.Store(true)
		_, _ = io.WriteString(conn, "committed")
	})
	dropped := proxy.DropReply("COMMIT")
	if err := exchange(dial(t, proxy), "BEGIN; COMMIT"); err == nil || !done.Load() {
		t.Errorf("the client got %v; the work was done: %v", err, done.Load())
	}
	<-dropped
}

func TestSilenceHoldsTrafficUntilHealed(t *testing.T) {
	proxy, received := startEcho(t)
	conn := dial(t, proxy)
	proxy.Silence()
	check(t, conn.SetReadDeadline(time.Now().Add(100*time.Millisecond)))
	if err := exchange(conn, "late"); !errors.Is(err, os.ErrDeadlineExceeded) || len(received) > 0 {
		t.Fatalf("during the silence: %v, and %d requests arrived", err, len(received))
	}
	proxy.Heal()
	if got := <-received; got != "late" {
		t.Errorf("the server received %q", got)
	}
}

func TestRefuseEndsOldAndNewConnectionsUntilHealed(t *testing.T) {
	proxy, _ := startEcho(t)
	old := dial(t, proxy)
	check(t, exchange(old, "ping"))
	proxy.Refuse()
	if exchange(old, "ping") == nil || exchange(dial(t, proxy), "ping") == nil {
		t.Error("a request was answered")
	}
	proxy.Heal()
	check(t, exchange(dial(t, proxy), "ping"))
}

func TestDelaysAddUp(t *testing.T) {
	proxy, _ := startEcho(t)
	proxy.Delay(20 * time.Millisecond)
	proxy.DelayRequests("COMMIT", 50*time.Millisecond)
	began := time.Now()
	check(t, exchange(dial(t, proxy), "COMMIT"))
	if took := time.Since(began); took < 90*time.Millisecond {
		t.Errorf("answered after only %v", took)
	}
}

func TestAConnectionCanWaitForItsTarget(t *testing.T) {
	port, err := sandbox.ReservePort()
	check(t, err)
	defer port.Release()
	proxy, err := faultproxy.New(port.Addr)
	check(t, err)
	defer proxy.Close()
	proxy.AwaitTarget(time.Minute)
	dial(t, proxy)
	time.Sleep(50 * time.Millisecond) // for a first attempt to be refused

	listener, err := net.Listen("tcp", port.Addr)
	check(t, err)
	defer listener.Close()
	check(t, listener.(*net.TCPListener).SetDeadline(time.Now().Add(time.Minute)))
	conn, err := listener.Accept()
	check(t, err)
	check(t, conn.Close())
}
