package deploy_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/compose-spec/compose-go/v2/cli"
	"github.com/compose-spec/compose-go/v2/graph"
	"github.com/compose-spec/compose-go/v2/types"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func loadProject(t *testing.T) *types.Project {
	t.Helper()
	options, err := cli.NewProjectOptions([]string{"../docker-compose.yml"}, cli.WithProfiles([]string{"*"}))
	must(t, err)
	project, err := options.LoadProject(t.Context())
	must(t, err)
	return project
}

// A stack runs the compose file's services as local processes. Their commands,
// environment and mounted files are the file's own, with each host and port
// mapped to loopback and each volume to a directory. The three stores are this
// machine's servers, given the file's flags.
type stack struct {
	t       *testing.T
	project *types.Project
	dir     string
	addrs   map[string]string // from "redis:6379" to a loopback address

	stores    map[string]*sandbox.Server
	processes map[string]*sandbox.Process
	running   map[string]bool
}

func newStack(t *testing.T) *stack {
	t.Helper()
	needPrograms(t, "nginx", "wget", "sh")
	s := &stack{
		t: t, project: loadProject(t), dir: t.TempDir(), addrs: map[string]string{},
		stores: map[string]*sandbox.Server{}, processes: map[string]*sandbox.Process{}, running: map[string]bool{},
	}
	for name, service := range s.project.Services {
		for _, exposed := range service.Expose {
			port, err := sandbox.ReservePort()
			must(t, err)
			t.Cleanup(port.Release)
			s.addrs[name+":"+exposed] = port.Addr
		}
	}
	t.Cleanup(func() {
		for _, process := range s.processes {
			process.Kill()
		}
	})
	return s
}

// withServices adds what everything but the gateway needs: the seckill command and the stores.
func (s *stack) withServices() *stack {
	needPrograms(s.t, "bash", "mysqladmin", "redis-cli")
	must(s.t, os.Symlink(sandboxtest.Binary(s.t), filepath.Join(s.dir, "seckill")))

	var redisSettings []string
	for flag := range slices.Chunk(s.project.Services["redis"].Command, 2) {
		redisSettings = append(redisSettings, strings.TrimPrefix(strings.Join(flag, " "), "--"))
	}
	s.stores["redis"] = sandboxtest.Private(s.t, sandbox.StartRedis, redisSettings...)
	s.stores["mysql"] = sandboxtest.Private(s.t, sandbox.StartMySQL, s.project.Services["mysql"].Command...)
	s.stores["zookeeper"] = sandboxtest.Private(s.t, sandbox.StartZooKeeper, "tickTime=2000", "maxSessionTimeout=40000") // the image's
	for name, server := range s.stores {
		s.addrs[name+":"+s.project.Services[name].Expose[0]] = server.Addr
		s.running[name] = true
	}
	return s
}

// up starts every service of the default profile, each after those that it depends on are healthy.
func (s *stack) up(ctx context.Context) error {
	return graph.InDependencyOrder(ctx, s.project, func(ctx context.Context, name string, service types.ServiceConfig) error {
		if len(service.Profiles) > 0 {
			return nil
		}
		return s.start(ctx, name)
	}, graph.WithMaxConcurrency(1))
}

func (s *stack) down(ctx context.Context) error {
	return graph.InDependencyOrder(ctx, s.project, func(_ context.Context, name string, _ types.ServiceConfig) error {
		return s.stop(name)
	}, graph.InReverseOrder, graph.WithMaxConcurrency(1))
}

func (s *stack) start(ctx context.Context, name string) error {
	switch {
	case s.project.Services[name].HealthCheck == nil: // runs once, to its end
		_, err := s.exec(ctx, name, s.mainCommand(name))
		return err
	case s.stores[name] != nil:
		return s.startStore(ctx, name)
	case s.running[name]:
		return nil
	}
	command, err := s.command(name, s.mainCommand(name))
	if err != nil {
		return err
	}
	process, err := sandbox.Start(command)
	if err != nil {
		return err
	}
	s.processes[name], s.running[name] = process, true
	return process.Await(ctx, func(ctx context.Context) error { return s.checkHealth(ctx, name) })
}

func (s *stack) startStore(ctx context.Context, name string) error {
	if !s.running[name] {
		if err := s.stores[name].Restart(ctx); err != nil {
			return err
		}
		s.running[name] = true
	}
	if name == "mysql" {
		if err := s.createMySQLUser(ctx); err != nil {
			return err
		}
	}
	return s.checkHealth(ctx, name)
}

// createMySQLUser does what the image's entry point does on its first start. Like that, it never changes a password.
func (s *stack) createMySQLUser(ctx context.Context) error {
	environment := s.project.Services["mysql"].Environment.ToMapping()
	file, err := s.localize("mysql", environment["MYSQL_PASSWORD_FILE"])
	if err != nil {
		return err
	}
	password, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	schema, err := sandbox.CreateSchema(ctx, s.stores["mysql"].URL, environment["MYSQL_DATABASE"])
	if err != nil {
		return err
	}
	root, err := database.Open(ctx, schema.URL, database.Options{})
	if err != nil {
		return err
	}
	defer root.Close()
	user := sql.Named("user", environment["MYSQL_USER"])
	return errors.Join(
		root.Gorm.Exec("CREATE USER IF NOT EXISTS @user IDENTIFIED BY @password", user, sql.Named("password", string(password))).Error,
		root.Gorm.Exec("GRANT ALL ON "+schema.Name+".* TO @user", user).Error,
	)
}

// stop fails if one of our own services does not end cleanly, or if a stopped service still passes its health check.
func (s *stack) stop(name string) error {
	if !s.running[name] {
		return nil
	}
	s.running[name] = false
	if store := s.stores[name]; store != nil {
		store.Stop()
	} else if err := s.processes[name].Stop(); err != nil {
		return err
	}
	if s.checkHealth(s.t.Context(), name) == nil {
		return fmt.Errorf("%s has stopped, and its health check still passes", name)
	}
	return nil
}

func (s *stack) checkHealth(ctx context.Context, name string) error {
	_, err := s.exec(ctx, name, s.project.Services[name].HealthCheck.Test[1:])
	return err
}

func (s *stack) mainCommand(name string) []string {
	return slices.Concat(s.project.Services[name].Entrypoint, s.project.Services[name].Command)
}

// exec runs a command as if in a service's container, and returns its output.
func (s *stack) exec(ctx context.Context, name string, words []string) (string, error) {
	command, err := s.command(name, words)
	if err != nil {
		return "", err
	}
	var output strings.Builder
	command.Log = &output
	_, err = sandbox.Run(ctx, command)
	return output.String(), err
}

func (s *stack) command(name string, words []string) (sandbox.Command, error) {
	all := slices.Concat(words, s.project.Services[name].Environment.ToMapping().Values())
	for i, text := range all {
		var err error
		if all[i], err = s.localize(name, text); err != nil {
			return sandbox.Command{}, err
		}
	}
	program, _ := sandbox.FindProgram(filepath.Join(s.dir, words[0]), words[0])
	return sandbox.Command{Name: name, Path: program, Args: all[1:len(words)], Env: append(all[len(words):], s.path())}, nil
}

func (s *stack) path() string {
	return "PATH=" + s.dir + string(os.PathListSeparator) + os.Getenv("PATH")
}

var portNumber = regexp.MustCompile(`(?:([\w.-]+):)?\b(\d{4})\b`)

// localize rewrites the addresses and paths that a service sees. An address that no service exposes is an error.
func (s *stack) localize(name, text string) (string, error) {
	var failures []error
	text = portNumber.ReplaceAllStringFunc(text, func(match string) string {
		parts := portNumber.FindStringSubmatch(match)
		host, port := parts[1], parts[2]
		if host == "" || host == "0.0.0.0" || host == "127.0.0.1" {
			host = name
		}
		addr, exposed := s.addrs[host+":"+port]
		switch {
		case exposed && parts[1] == "":
			return strings.TrimPrefix(addr, "127.0.0.1:")
		case exposed:
			return addr
		case parts[1] != "":
			failures = append(failures, fmt.Errorf("%s uses %s, which no service exposes", name, match))
		}
		return match
	})

	mounts := s.mounts(name)
	var pairs []string
	for _, target := range slices.Sorted(maps.Keys(mounts)) {
		if strings.Contains(text, target) {
			failures = append(failures, s.prepare(name, target, mounts[target]))
			pairs = append(pairs, target, mounts[target])
		}
	}
	return strings.NewReplacer(pairs...).Replace(text), errors.Join(failures...)
}

// mounts maps each path that is mounted in a service's container to its local stand-in.
func (s *stack) mounts(name string) map[string]string {
	service, mounts := s.project.Services[name], map[string]string{}
	for i, target := range service.Tmpfs {
		mounts[target] = filepath.Join(s.dir, name+"-tmpfs-"+strconv.Itoa(i))
	}
	for _, volume := range service.Volumes {
		mounts[volume.Target] = filepath.Join(s.dir, filepath.Base(volume.Source))
	}
	return mounts
}

// prepare makes a mount's stand-in: a directory for a volume, and a localized copy for a file.
func (s *stack) prepare(name, target, local string) error {
	for _, volume := range s.project.Services[name].Volumes {
		if volume.Target != target || volume.Type != types.VolumeTypeBind {
			continue
		}
		original, err := os.ReadFile(volume.Source)
		if err != nil {
			return err
		}
		localized, err := s.localize(name, string(original))
		return errors.Join(err, os.WriteFile(local, []byte(localized), 0o600))
	}
	return os.MkdirAll(local, 0o700)
}

func (s *stack) url(hostAndPort string) string { return "http://" + s.addrs[hostAndPort] }

func needPrograms(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, ok := sandbox.FindProgram(name); !ok {
			t.Skipf("%s is not installed", name)
		}
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
