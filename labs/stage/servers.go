package stage

import (
	"context"
	"errors"
	"sync"

	"github.com/seckill/seckill/internal/sandbox"
)

// Servers keeps the servers that are slow to start, so that acts and labs can share them. The zero value is ready to use.
type Servers struct {
	// Embedded uses miniredis and SQLite wherever they serve, even if Redis and MySQL are installed.
	Embedded bool

	mysql, zooKeeper sharedServer
}

// Close ends the servers and removes their data.
func (s *Servers) Close() error { return errors.Join(s.mysql.close(), s.zooKeeper.close()) }

type sharedServer struct {
	once   sync.Once
	server *sandbox.Server
	err    error
}

func (s *sharedServer) get(ctx context.Context, start func(context.Context, sandbox.Options) (*sandbox.Server, error)) (*sandbox.Server, error) {
	s.once.Do(func() { s.server, s.err = start(ctx, sandbox.Options{}) })
	return s.server, s.err
}

func (s *sharedServer) close() error {
	if s.server == nil {
		return nil
	}
	return s.server.Close()
}

// installed returns the real server, or nil if the embedded one is to stand in.
func (s *Stage) installed(start func() (*sandbox.Server, error)) *sandbox.Server {
	if s.servers.Embedded {
		return nil
	}
	server, err := start()
	if errors.Is(err, sandbox.ErrNotInstalled) {
		return nil
	}
	s.Must(err)
	return server
}
