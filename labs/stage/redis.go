package stage

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/seckill/seckill/internal/faultproxy"
	"github.com/seckill/seckill/internal/sandbox"
)

// Redis is one Redis server.
type Redis struct {
	name   string
	stage  *Stage
	server *sandbox.Server
	client *redis.Client
	link   *faultproxy.Proxy // a replica's way to its primary
}

// A Script is Lua with a name to go by on the timeline. It takes one key.
type Script struct{ Name, Lua string }

// Redis starts an empty server: a real one if it is installed, and otherwise miniredis.
func (s *Stage) Redis() *Redis {
	server := s.installed(func() (*sandbox.Server, error) { return sandbox.StartRedis(s.ctx, sandbox.Options{}) })
	if server == nil {
		var err error
		server, err = sandbox.StartMiniredis(s.ctx)
		s.Must(err)
	}
	return s.connectRedis("redis", server)
}

// RealRedis starts an empty redis-server, which goes by the given name on the timeline.
func (s *Stage) RealRedis(name string) *Redis {
	server, err := sandbox.StartRedis(s.ctx, sandbox.Options{Settings: []string{"repl-diskless-sync-delay 0"}})
	s.Must(err)
	return s.connectRedis(name, server)
}

func (s *Stage) connectRedis(name string, server *sandbox.Server) *Redis {
	// With no retries, one line of the timeline is one command on the server.
	client := redis.NewClient(&redis.Options{Addr: server.Addr, Protocol: 2, MaxRetries: -1, ReadTimeout: patience})
	s.onClose(server.Close)
	s.onClose(client.Close)
	s.timeline.uses(server.String())
	return &Redis{name: name, stage: s, server: server, client: client}
}

// Do sends a command and returns the reply as text, which is "nil" for none.
func (r *Redis) Do(who string, command ...any) string { return r.send(who, command, command) }

// Eval runs a script on a key, and returns the reply as Do does.
func (r *Redis) Eval(who string, script Script, key string, args ...any) string {
	eval := func(source string) []any { return slices.Concat([]any{"EVAL", source, 1, key}, args) }
	reply := r.send(who, eval(script.Lua), eval("<"+script.Name+">"))
	r.stage.timeline.explain(script)
	return reply
}

func (r *Redis) send(who string, command, shown []any) string {
	reply := r.ask(command...)
	r.stage.timeline.command(who, r.name, strings.TrimSpace(fmt.Sprintln(shown...)), reply)
	return reply
}

func (r *Redis) ask(command ...any) string {
	reply, err := r.client.Do(r.stage.ctx, command...).Result()
	if errors.Is(err, redis.Nil) {
		return "nil"
	}
	r.stage.Must(err)
	return fmt.Sprint(reply)
}

// RunOut cuts a key's lease down to half a second, and waits until the server has
// expired it. So a lease ends at its place in the script, however slow the machine.
func (r *Redis) RunOut(key string) {
	r.stage.Say(Director, "cuts the lease short, to save waiting for it")
	r.Do(Director, "PEXPIRE", key, 500)
	r.stage.await(key+" to expire", func() bool { return r.ask("EXISTS", key) == "0" })
	r.Do(Director, "GET", key)
}

// AddReplica starts a replica of this server, and waits until it follows.
func (r *Redis) AddReplica(name string) *Redis {
	s := r.stage
	link, err := faultproxy.New(r.server.Addr)
	s.Must(err)
	s.onClose(func() error { link.Close(); return nil })
	replica := s.RealRedis(name)
	replica.link = link
	host, port, _ := strings.Cut(link.Addr(), ":")
	replica.ask("REPLICAOF", host, port)
	replica.awaitLink("up")
	r.ask("SET", "following", name)
	s.await(name+" to follow its primary", func() bool { return replica.ask("GET", "following") == name })
	return replica
}

// FallBehind cuts a replica off from its primary.
func (r *Redis) FallBehind() {
	r.link.Refuse()
	r.awaitLink("down")
	r.stage.Say(Director, "cuts the link between %s and its primary", r.name)
}

func (r *Redis) awaitLink(status string) {
	r.stage.await("the link of "+r.name+" to be "+status, func() bool {
		return strings.Contains(r.ask("INFO", "replication"), "master_link_status:"+status)
	})
}

// Kill crashes the server.
func (r *Redis) Kill() {
	r.server.Kill()
	r.stage.Say(Director, "kills %s", r.name)
}

// RestartEmpty crashes the server and brings it back with no data.
func (r *Redis) RestartEmpty() {
	r.stage.Must(r.server.RestartEmpty(r.stage.ctx))
	r.stage.Say(Director, "kills %s, which comes back empty", r.name)
}
