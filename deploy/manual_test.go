package deploy_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

const manual = "../docs/operations.md"

func TestTheManualListsTheFlagsOfServe(t *testing.T) {
	t.Parallel()
	help, err := exec.CommandContext(t.Context(), sandboxtest.Binary(t), "serve", "--help").Output()
	must(t, err)

	type flag struct{ variable, value string }
	inHelp, inManual := map[string]flag{}, map[string]flag{}
	for _, match := range regexp.MustCompile(`(?ms)^ {6}--(?:\[no-\])?([\w-]+)(?:="?([^\s"]+))?.*?\(\$(\w+)\)`).FindAllStringSubmatch(string(help), -1) {
		value := match[2]
		if regexp.MustCompile(`^[A-Z:]+$`).MatchString(value) { // a placeholder, not a default
			value = ""
		}
		inHelp[match[1]] = flag{match[3], value}
	}
	for _, match := range regexp.MustCompile("(?m)^\\| `--([\\w-]+)` \\| `(\\w+)` \\| (?:`([^`]+)` \\|)?").FindAllStringSubmatch(readFile(t, manual), -1) {
		inManual[match[1]] = flag{match[2], match[3]}
	}
	if len(inHelp) == 0 || !maps.Equal(inHelp, inManual) {
		t.Errorf("serve --help has\n%v\nthe manual has\n%v", inHelp, inManual)
	}
}

func TestTheDeploymentWorksAsTheManualSays(t *testing.T) {
	t.Parallel()
	needPrograms(t, "curl", "jq")
	s := newStack(t).withServices()
	s.runManual()

	// The manual ends by stopping everything. The data and the secrets must outlast that.
	must(t, s.up(t.Context()))
	var product struct{ Stock int }
	must(t, json.Unmarshal([]byte(get(t, s.url("gateway:8080")+"/v1/products/phone")), &product))
	if product.Stock != 98 {
		t.Errorf("after a restart the stock is %d, want 98", product.Stock)
	}

	s.checkEveryPublicPathIsRouted()
	checkMetrics(t, s.metricsOnceAJobHasRun())
}

// runManual runs the manual's sh blocks as one script. Each "# → text" in them must be a line of the output, in that order.
func (s *stack) runManual() {
	engine := httptest.NewServer(s.engine())
	defer engine.Close()
	blocks := strings.Join(captures("(?s)```sh\n(.*?)```", readFile(s.t, manual)), "")
	script := `docker() { curl -sS --fail-with-body --data-binary "$*" ` + engine.URL + "; }\n" +
		strings.ReplaceAll(blocks, "shop=http://127.0.0.1:8080", "shop="+s.url("gateway:8080"))

	ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Minute)
	defer cancel()
	shell := exec.CommandContext(ctx, "bash", "-euo", "pipefail", "-c", script)
	shell.Env, shell.WaitDelay = []string{s.path()}, time.Second
	output, err := shell.CombinedOutput()
	if err != nil {
		s.t.Fatalf("the manual's commands: %v\n%s", err, output)
	}
	lines := strings.Split(string(output), "\n")
	for _, shown := range captures(`# → (.*)`, blocks) {
		at := slices.Index(lines, shown)
		if at < 0 {
			s.t.Fatalf("the manual shows %q, which is not in its place in the output:\n%s", shown, output)
		}
		lines = lines[at+1:]
	}
}

// engine stands in for the docker command, which the script posts its arguments to.
func (s *stack) engine() http.HandlerFunc {
	var oneAtATime sync.Mutex
	return func(w http.ResponseWriter, r *http.Request) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		arguments, _ := io.ReadAll(r.Body) // a torn command is refused below
		output, err := s.compose(r.Context(), string(arguments))
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
		fmt.Fprint(w, output)
	}
}

func (s *stack) compose(ctx context.Context, command string) (string, error) {
	after := func(prefix string) []string {
		if rest, ok := strings.CutPrefix(command, "compose "+prefix+" "); ok {
			return strings.Fields(rest)
		}
		return nil
	}
	run, exec, stop, start := after("run --rm --build"), after("exec -T"), after("stop"), after("up -d --wait --no-deps")
	switch {
	case command == "compose up -d --build --wait":
		return "", s.up(ctx)
	case command == "compose down":
		return "", s.down(ctx)
	case len(run) == 1:
		return s.exec(ctx, run[0], s.mainCommand(run[0]))
	case len(exec) > 1:
		return s.exec(ctx, exec[0], exec[1:])
	case len(stop) == 1:
		return "", s.stop(stop[0])
	case len(start) == 1:
		return "", s.start(ctx, start[0])
	}
	return "", fmt.Errorf("this test cannot run: docker %s", command)
}

// checkEveryPublicPathIsRouted notices a path that was added to a service and not to the gateway.
func (s *stack) checkEveryPublicPathIsRouted() {
	var api struct{ Paths map[string]json.RawMessage }
	must(s.t, json.Unmarshal([]byte(get(s.t, s.url("gateway:8080")+"/openapi.json")), &api))
	if len(api.Paths) == 0 {
		s.t.Error("the OpenAPI document lists no path")
	}
	for path := range api.Paths {
		got := send(s.t, http.MethodGet, s.url("gateway:8080")+strings.NewReplacer("{", "", "}", "").Replace(path), "")
		internal := path == "/metrics" || strings.HasPrefix(path, "/v1/charges")
		if unrouted := strings.Contains(got.Detail, "no such path"); unrouted != internal {
			s.t.Errorf("GET %s through the gateway: %+v", path, got)
		}
	}
}

func (s *stack) metricsOnceAJobHasRun() string {
	var all string
	for deadline := time.Now().Add(time.Minute); !strings.Contains(all, `task="expiry"`) && time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		all = ""
		for name := range s.project.Services["gateway"].DependsOn {
			all += get(s.t, s.url(name+":8080")+"/metrics")
		}
	}
	return all
}

func get(t *testing.T, url string) string {
	t.Helper()
	response, err := http.Get(url)
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	must(t, err)
	return string(body)
}
