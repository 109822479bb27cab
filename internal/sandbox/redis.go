package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"
)

// StartRedis starts redis-server, without persistence. Its URL is redis://host:port.
func StartRedis(ctx context.Context, options Options) (*Server, error) {
	s, err := newRedis(ctx, options.Dir)
	if err != nil {
		return nil, err
	}
	return s.configure(options.Settings).open(ctx)
}

// redisServer is a Redis whose address is known and whose settings are not yet.
type redisServer struct {
	*Server
	program string
}

func newRedis(ctx context.Context, dir string) (redisServer, error) {
	program, ok := FindProgram("redis-server")
	if !ok {
		return redisServer{}, notInstalled("Redis", "redis-server", "redis")
	}
	version, err := versionLine(ctx, program)
	if err != nil {
		return redisServer{}, err
	}
	s, err := newServer("Redis", "redis", dir, 1)
	if err != nil {
		return redisServer{}, err
	}
	s.Version = versionNumber.FindString(version)
	s.ready = s.pingRedis
	return redisServer{Server: s, program: program}, nil
}

func (s redisServer) configure(settings []string, flags ...string) *Server {
	const file = "redis.conf"
	config := fmt.Sprintf("bind 127.0.0.1\nport %d\nsave \"\"\n%s\n", s.ports[0].Number, strings.Join(settings, "\n"))
	s.launch = func(context.Context) (instance, error) {
		// Sentinel records each node's role in this file, so a restart keeps it.
		if _, err := os.Stat(filepath.Join(s.dataDir(), file)); err != nil || s.current == nil {
			if err := s.writeData(file, config); err != nil {
				return nil, err
			}
		}
		return Start(Command{Path: s.program, Args: append([]string{file}, flags...), Dir: s.dataDir()})
	}
	return s.Server
}

func (s *Server) pingRedis(ctx context.Context) error {
	if _, err := askRedis(ctx, s.Addr, "PING"); !redis.IsAuthError(err) {
		return err
	}
	return nil
}

// askRedis sends commands, separated by semicolons, on one connection, and returns the last reply as text.
func askRedis(ctx context.Context, addr, commands string) (reply string, err error) {
	// Dialled here because go-redis logs each refused connection.
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", addr)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	client := redis.NewClient(&redis.Options{
		Dialer:   func(context.Context, string, string) (net.Conn, error) { return conn, nil },
		Protocol: 2, MaxRetries: -1, ContextTimeoutEnabled: true, DisableIdentity: true,
	})
	defer client.Close()
	for command := range strings.SplitSeq(commands, ";") {
		var words []any
		for word := range strings.FieldsSeq(command) {
			words = append(words, word)
		}
		value, err := client.Do(ctx, words...).Result()
		if err != nil {
			return "", err
		}
		reply = fmt.Sprint(value)
	}
	return reply, nil
}

// expectRedis fails unless the last reply contains the wanted text.
func expectRedis(ctx context.Context, addr, commands, wanted string) error {
	reply, err := askRedis(ctx, addr, commands)
	if err == nil && !strings.Contains(reply, wanted) {
		return fmt.Errorf("the reply of %s lacks %q: %q", addr, wanted, reply)
	}
	return err
}

// StartMiniredis starts the embedded stand-in for Redis. Other processes can
// reach it, its keys expire in real time, and it always restarts empty.
func StartMiniredis(ctx context.Context) (*Server, error) {
	s, err := newServer("miniredis", "redis", "", 1)
	if err != nil {
		return nil, err
	}
	s.Embedded = true
	s.ready = s.pingRedis
	s.launch = func(context.Context) (instance, error) {
		m := miniredis.NewMiniRedis()
		m.ClockTTL(true)
		return embeddedRedis{m}, m.StartAddr(s.Addr)
	}
	return s.open(ctx)
}

type embeddedRedis struct{ server *miniredis.Miniredis }

var errEmbedded = fmt.Errorf("suspending an embedded server: %w", errors.ErrUnsupported)

func (embeddedRedis) Await(ctx context.Context, ready func(context.Context) error) error {
	return poll(ctx, ready)
}
func (e embeddedRedis) Kill()       { e.server.Close() }
func (e embeddedRedis) Stop() error { e.Kill(); return nil }
func (embeddedRedis) Freeze() error { return errEmbedded }
func (embeddedRedis) Thaw() error   { return errEmbedded }
