package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/sandbox"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
	"github.com/seckill/seckill/loadtest/console"
)

// An invocation is the seckill command, run in an empty folder.
type invocation struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

func invoke(t *testing.T, env []string, args ...string) *invocation {
	t.Helper()
	i := &invocation{Cmd: exec.CommandContext(t.Context(), sandboxtest.Binary(t), args...)}
	i.Dir, i.Env, i.Stdout, i.Stderr = t.TempDir(), append(os.Environ(), env...), &i.stdout, &i.stderr
	if err := i.Start(); err != nil {
		t.Fatal(err)
	}
	return i
}

// exits waits for the command, and returns its standard output.
func (i *invocation) exits(t *testing.T, status int) string {
	t.Helper()
	if err := i.Wait(); i.ProcessState.ExitCode() != status {
		t.Fatalf("%q: %v, want status %d\n%s%s", i.Args[1:], err, status, &i.stdout, &i.stderr)
	}
	return i.stdout.String()
}

// complains expects one line that names the cause and not the password.
func (i *invocation) complains(t *testing.T, cause string) {
	t.Helper()
	output := i.exits(t, exitUsage) + i.stderr.String()
	if !strings.Contains(output, cause) || strings.Count(output, "\n") != 1 || strings.Contains(output, "hunter2") {
		t.Errorf("%q printed %q, want one line with %q", i.Args[1:], output, cause)
	}
}

// proofJSON is the part of --json that outside programs rely on.
type proofJSON struct {
	Verdict string `json:"verdict"`
	Runs    []struct {
		Scenario      string   `json:"scenario"`
		Lock          string   `json:"lock"`
		Fence         bool     `json:"fence"`
		Control       bool     `json:"control"`
		Instances     int      `json:"instances"`
		Stock         int      `json:"stock"`
		Sold          int      `json:"sold"`
		Oversold      int      `json:"oversold"`
		FenceRefusals *int     `json:"fence_refusals"`
		Violations    []string `json:"violations"`
	} `json:"runs"`
}

func parseProof(t *testing.T, output string) (proof proofJSON) {
	t.Helper()
	if err := json.Unmarshal([]byte(output), &proof); err != nil {
		t.Fatalf("%v in %s", err, output)
	}
	return proof
}

func TestProveByDefault(t *testing.T) {
	t.Parallel()
	// What the environment says of a deployment must be ignored, by the instances too.
	production := []string{"SECKILL_DB=mysql://" + closedAddress(t) + "/shop", "SECKILL_SECRET_FILE=/nowhere", "SECKILL_FENCE=true", "SECKILL_MAX_GROUP=0"}
	prove := invoke(t, production, "prove")
	output := prove.exits(t, 0)
	for _, want := range []string{"OVERSOLD by", "OVERDRAWN by", "local", "zookeeper", "fence refusal", "read a stock of", "PROVED"} {
		if !strings.Contains(output, want) {
			t.Errorf("no %q in\n%s", want, output)
		}
	}
	for line := range strings.SplitSeq(output, "\n") {
		if len(line) > console.Width {
			t.Errorf("%d columns: %s", len(line), line)
		}
	}
	saved, err := os.ReadFile(filepath.Join(prove.Dir, "seckill-results", "proof.json"))
	if err != nil {
		t.Fatal(err)
	}
	for _, r := range parseProof(t, string(saved)).Runs {
		switch {
		case r.Instances != 3 || r.FenceRefusals == nil || r.Violations == nil || r.Control != (r.Lock == "none"):
			t.Errorf("ill-formed: %+v", r)
		case r.Lock == "none" || r.Lock == "local":
			if r.Fence || r.Oversold != r.Sold-r.Stock || r.Oversold <= 0 || len(r.Violations) == 0 {
				t.Errorf("did not oversell: %+v", r)
			}
		case r.Sold != r.Stock || len(r.Violations) > 0:
			t.Errorf("not exact: %+v", r)
		}
	}
}

func TestProveIsInconclusiveWhenNothingRaces(t *testing.T) {
	t.Parallel()
	prove := invoke(t, nil, "prove", "--json", "--db=sqlite", "--lock", " None", "--scenario=Seckill", "--stock=5", "--buyers=10", "--connections=1")
	if proof := parseProof(t, prove.exits(t, int(exitInconclusive))); proof.Verdict != "inconclusive" || proof.Runs[0].Sold != 5 {
		t.Errorf("%+v", proof)
	}
}

func TestProveLeavesTheUsersServersAsTheyWere(t *testing.T) {
	t.Parallel()
	server := sandboxtest.Private(t, sandbox.StartMySQL)
	schema, err := sandbox.CreateSchema(t.Context(), server.URL, "shop")
	if err != nil {
		t.Fatal(err)
	}
	db, err := database.Open(t.Context(), schema.URL, database.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	store := sandboxtest.Private(t, sandbox.StartRedis, "requirepass hunter2")
	client := redis.NewClient(&redis.Options{Addr: store.Addr, Password: "hunter2"})
	defer client.Close()
	if err := errors.Join(db.Gorm.Exec("CREATE TABLE orders (id INT)").Error, client.Set(t.Context(), "theirs", "kept", 0).Err()); err != nil {
		t.Fatal(err)
	}
	tables := func() (names []string) {
		const query = `SELECT CONCAT(schema_name, '.', COALESCE(table_name, '')) FROM information_schema.schemata
			LEFT JOIN information_schema.tables ON table_schema = schema_name ORDER BY 1`
		if err := db.Gorm.Raw(query).Scan(&names).Error; err != nil {
			t.Fatal(err)
		}
		return names
	}
	before := tables()

	prove := invoke(t, nil, "prove", "--json", "--scenario=seckill", "--stock=300", "--db", schema.URL, "--lock", "redis://:hunter2@"+store.Addr)
	output := prove.exits(t, 0)
	if after := tables(); !slices.Equal(before, after) {
		t.Errorf("the tables were %q, and are %q", before, after)
	}
	// lockkit keeps one key for good, which makes its tokens rise.
	keys := slices.DeleteFunc(client.Keys(t.Context(), "*").Val(), func(key string) bool { return key == "lockkit:state" })
	if !slices.Equal(keys, []string{"theirs"}) {
		t.Errorf("Redis holds %q", keys)
	}
	report, err := os.ReadFile(filepath.Join(prove.Dir, "seckill-results", "report.html"))
	if err != nil || strings.Contains(output+string(report), "hunter2") {
		t.Errorf("the password leaked, or there is no report: %v", err)
	}
}

func TestProveExplainsBadInput(t *testing.T) {
	t.Parallel()
	closed := closedAddress(t)
	for cause, args := range map[string][]string{
		"--stock must be above 0":      {"--stock=0"},
		"buyers must be between 1":     {"--buyers=-3"},
		"--instances":                  {"--instances=0"},
		"at least 2 instances":         {"--instances=1", "--fault=kill"},
		`unknown fault "flood"`:        {"--fault=flood"},
		`unknown scenario "raffle"`:    {"--scenario=seckill,raffle"},
		`unknown lock "consul"`:        {"--lock=redis,consul"},
		"unknown lock":                 {"--lock=me:hunter2@" + closed},
		"unknown database":             {"--lock=local", "--db=postgres://me:hunter2@" + closed},
		"redis://" + closed + ":":      {"--db=sqlite", "--lock=redis://:hunter2@" + closed},
		"on " + closed:                 {"--lock=local", "--db=mysql://me:hunter2@" + closed},
		"--out":                        {"--out", filepath.Join(sandboxtest.Binary(t), "results")},
		"db-restart cannot be given: ": {"--db=sqlite", "--lock=local", "--fault=db-restart"},
	} {
		prove := invoke(t, nil, append([]string{"prove"}, args...)...)
		prove.complains(t, cause)
		if litter, _ := os.ReadDir(prove.Dir); len(litter) > 0 {
			t.Errorf("%q left %v", args, litter)
		}
	}
}
