package services

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// requestTimeout covers the slowest request: a payment that waits for two locks and for the payment service.
	requestTimeout = 45 * time.Second
	// lastCall is how long a client has to use a connection that was idle when the shutdown began.
	lastCall = time.Second
)

// serveUntil serves until ctx ends, and then drains. Closing an idle connection
// would fail a request that is already on the wire, so first it stops accepting,
// tells each client in a reply to hang up, and gives them a moment to do so.
func serveUntil(ctx context.Context, listener net.Listener, handler http.Handler, log *slog.Logger) error {
	var (
		connections atomic.Int64
		draining    atomic.Bool
	)
	server := &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if draining.Load() {
				w.Header().Set("Connection", "close")
			}
			handler.ServeHTTP(w, r)
		}),
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				connections.Add(1)
			case http.StateClosed:
				connections.Add(-1)
			default:
			}
		},
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   requestTimeout,
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	defer context.AfterFunc(ctx, func() {
		log.Info("draining")
		draining.Store(true)
		_ = listener.Close() // Serve reports it
	})()
	if err := server.Serve(listener); !errors.Is(err, net.ErrClosed) {
		return errors.Join(err, server.Close())
	}

	for deadline := time.Now().Add(lastCall); connections.Load() > 0 && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	return server.Shutdown(ctx)
}
