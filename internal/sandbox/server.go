package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// Options adjust a private server. The zero value gives a throw-away one.
type Options struct {
	// Dir keeps the server's data between runs. If empty, a temporary directory
	// is used, and removed by Close.
	Dir string
	// Settings override the defaults: lines of the configuration file for Redis
	// and ZooKeeper, command-line flags for MySQL and etcd.
	Settings []string
}

// A Server is a private server on loopback. It keeps its address through
// restarts, and is safe for concurrent use.
type Server struct {
	Product  string // such as "MariaDB"
	Version  string
	Addr     string // host and port
	URL      string
	Embedded bool // a stand-in that runs inside this process

	dir       string
	temporary bool
	ports     []*Port
	launch    func(context.Context) (instance, error)
	ready     func(context.Context) error

	mu      sync.Mutex
	current instance
	closed  bool
}

// An instance is one life of a server: a *Process, or an embedded stand-in.
type instance interface {
	Await(ctx context.Context, ready func(context.Context) error) error
	Stop() error
	Kill()
	Freeze() error
	Thaw() error
}

// newServer reserves the ports and the directory of a server that has yet to
// be told how to launch. Clients use the first port.
func newServer(product, scheme, dir string, ports int) (*Server, error) {
	s := &Server{Product: product}
	for range ports {
		port, err := ReservePort()
		if err != nil {
			return nil, errors.Join(err, s.Close())
		}
		s.ports = append(s.ports, port)
	}
	s.Addr = s.ports[0].Addr
	s.URL = scheme + "://" + s.Addr

	var err error
	if s.temporary = dir == ""; s.temporary {
		s.dir, err = temporaryDir(s.ports[0])
	} else if s.dir, err = filepath.Abs(dir); err == nil {
		err = os.MkdirAll(s.dir, 0o700)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("make a directory for %s: %w", product, err), s.Close())
	}
	return s, nil
}

// open starts a new server, and cleans up if it cannot.
func (s *Server) open(ctx context.Context) (*Server, error) {
	if err := s.Restart(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// String gives the product and its version.
func (s *Server) String() string {
	if s.Embedded {
		return s.Product + " (embedded)"
	}
	return s.Product + " " + s.Version
}

// Restart kills the server, if it runs, and returns once it serves again from
// what it had on disk. Redis has nothing there unless its settings say so.
func (s *Server) Restart(ctx context.Context) error { return s.restart(ctx, false) }

// RestartEmpty is Restart with the data wiped.
func (s *Server) RestartEmpty(ctx context.Context) error { return s.restart(ctx, true) }

func (s *Server) restart(ctx context.Context, wipe bool) error {
	started, err := s.relaunch(ctx, wipe)
	if err != nil {
		return err
	}
	return started.Await(ctx, s.ready)
}

func (s *Server) relaunch(ctx context.Context, wipe bool) (instance, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, fmt.Errorf("%s has been closed", s.Product)
	}
	if s.current != nil {
		s.current.Kill()
	}
	if wipe {
		if err := os.RemoveAll(s.dataDir()); err != nil {
			return nil, err
		}
	}
	started, err := s.launch(ctx)
	if err != nil {
		return nil, err
	}
	s.current = started
	return started, nil
}

// Kill crashes the server. Restart brings it back.
func (s *Server) Kill() { s.instance().Kill() }

// Stop shuts the server down cleanly. Restart brings it back.
func (s *Server) Stop() {
	_ = s.instance().Stop() // several servers report SIGTERM as a failure
}

// PID is the server's process id, or 0 if it is embedded.
func (s *Server) PID() int {
	if process, ok := s.instance().(*Process); ok {
		return process.PID()
	}
	return 0
}

// Freeze suspends the server, or fails with errors.ErrUnsupported.
func (s *Server) Freeze() error { return s.instance().Freeze() }

// Thaw resumes a frozen server.
func (s *Server) Thaw() error { return s.instance().Thaw() }

// Close ends the server for good and removes its directory, unless that was given.
func (s *Server) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.current != nil {
		if !s.temporary {
			_ = s.current.Stop() // spares the next start a crash recovery
		}
		s.current.Kill()
	}
	for _, port := range s.ports {
		defer port.Release()
	}
	if s.temporary {
		return os.RemoveAll(s.dir)
	}
	return nil
}

func (s *Server) instance() instance {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.current
}

func (s *Server) dataDir() string { return filepath.Join(s.dir, "data") }

// writeData writes a file in the data directory, making that if need be.
func (s *Server) writeData(name, text string) error {
	if err := os.MkdirAll(s.dataDir(), 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.dataDir(), name), []byte(text), 0o600)
}
