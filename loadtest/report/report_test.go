package report_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	vegeta "github.com/tsenart/vegeta/v12/lib"
	"pgregory.net/rapid"

	"github.com/seckill/seckill/loadtest"
	"github.com/seckill/seckill/loadtest/audit"
	"github.com/seckill/seckill/loadtest/report"
	"github.com/seckill/seckill/loadtest/traffic"
)

func sampleProof() *loadtest.Proof {
	at := func(ms int64) time.Time { return time.UnixMilli(1e12 + ms) }
	control := &loadtest.Result{
		Name: "01", Scenario: traffic.Seckill, Lock: "none", Control: true, Instances: 3, Buyers: 4000, Stock: 1000, Sold: 2500, Oversold: 1500,
		Committed: loadtest.Stats{Count: 2500, PerSecond: 7654, P50: 3.5, P99: 21}, Refused: loadtest.Stats{Count: 1500, PerSecond: 12345, P50: 1.5, P99: 8.5},
		Series: []loadtest.Sample{{Seconds: 1, Sold: 2500, Stock: 1000}},
		Race: &audit.Race{
			First:  audit.Writer{Order: "A", Instance: "order-3", StockRead: 998, StockWritten: 997, ReadAt: at(1), WrittenAt: at(3)},
			Second: audit.Writer{Order: "B", Instance: "order-1", StockRead: 998, StockWritten: 997, ReadAt: at(0), WrittenAt: at(4)},
		},
	}
	locked := &loadtest.Result{
		Name: "02", Scenario: traffic.Seckill, Lock: "redis", Fence: true, ShouldHold: true, Stock: 1000, Sold: 1000,
		Series:  []loadtest.Sample{{Seconds: 8, Sold: 1000, Stock: 1000}},
		Strikes: []loadtest.Strike{{Fault: loadtest.Kill, Start: 1, End: 2, Hit: true, Detail: "order-2 was killed"}},
	}
	return &loadtest.Proof{Verdict: loadtest.Proved, Reason: "The reason.", Fault: loadtest.Kill, Runs: []*loadtest.Result{control, locked}}
}

type failer interface{ Fatal(...any) }

func write(t failer, dir string, proof *loadtest.Proof) string {
	path, err := report.Write(dir, proof)
	html, _ := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(html)
}

func TestTheReportTellsTheProofInOrder(t *testing.T) {
	rest := write(t, t.TempDir(), sampleProof())
	for _, want := range []string{
		"<h1>proved</h1>", "The reason.",
		"<b>2,500</b> sold of 1,000", "OVERSOLD by 1,500", "<svg",
		"<b>1,000</b> sold of 1,000", "<svg", "stroke:#C77700", "order-2 was killed",
		"Both read a stock of <b>998</b>",
		"order-1", "margin-left: 0.00%; width: 100.00%", "writes 997</b> at 4.00 ms",
		"order-3", "margin-left: 25.00%; width: 50.00%", "reads 998</b> at 1.00 ms",
		"<td>2,500</td><td>7,654</td><td>3.5</td><td>21</td><td>1,500</td><td>12,345</td><td>1.5</td><td>8.5</td>",
	} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("%q is missing, or comes too early", want)
		}
	}
}

func TestTheReportLoadsNothingAndKeepsTextAsText(t *testing.T) {
	const markup = `<script>alert(1)</script>`
	proof := sampleProof()
	control := proof.Runs[0]
	proof.Reason, control.Name, control.Lock, control.Race.First.Instance, control.Database.Name = markup, markup, markup, markup, markup
	control.Violations = []audit.Violation{{Detail: markup}}
	html := write(t, t.TempDir(), proof)
	if found := regexp.MustCompile(`<script|<link|<img|src=|href=|url\(|@import`).FindString(html); found != "" || !strings.Contains(html, "&lt;script&gt;") {
		t.Errorf("the report holds %q, or has lost the text", found)
	}
}

func TestVegetasPlotIsBesideTheReport(t *testing.T) {
	dir, proof := t.TempDir(), sampleProof()
	results := filepath.Join(dir, "01.bin")
	proof.Runs[0].ResultsFile = results
	var encoded strings.Builder
	encode := vegeta.NewEncoder(&encoded)
	for i, result := range []vegeta.Result{{Code: 201}, {Code: 409, Error: "409 Conflict"}, {Code: 503, Error: "503"}} {
		result.Attack, result.Seq, result.Timestamp, result.Latency = "01", uint64(i), time.Unix(int64(i), 0), time.Millisecond
		if err := encode(&result); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(results, []byte(encoded.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	html := write(t, dir, proof)
	plot, _ := os.ReadFile(filepath.Join(dir, "01-latency.html"))
	for _, want := range []string{`href="01-latency.html"`, "01: OK", "01: refused", "01: ERROR"} {
		if !strings.Contains(html+string(plot), want) {
			t.Errorf("%q is missing", want)
		}
	}

	if err := os.Truncate(results, int64(encoded.Len()-1)); err != nil {
		t.Fatal(err)
	}
	path, err := report.Write(dir, proof)
	if kept, _ := os.ReadFile(path); err == nil || !strings.Contains(string(kept), "proved") || strings.Contains(string(kept), "href=") {
		t.Errorf("damaged results should give an error, and a report without the link: %v", err)
	}
}

func TestAnyRunCanBeDrawn(t *testing.T) {
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		proof := sampleProof()
		proof.Runs = proof.Runs[:1]
		run := proof.Runs[0]
		units := rapid.Int64Range(0, loadtest.MaxStock)
		width := rapid.Float64Range(0, 60).Draw(t, "width")
		run.Series, run.Race.Second.WrittenAt = nil, run.Race.Second.ReadAt
		for i := range rapid.IntRange(0, 3).Draw(t, "samples") {
			stats := loadtest.Stats{Count: i, PerSecond: float64(units.Draw(t, "rate")), P99: width}
			run.Series = append(run.Series, loadtest.Sample{Seconds: float64(i+1) * width, Sold: units.Draw(t, "sold"), Stock: units.Draw(t, "stock"), Committed: stats})
		}
		html := write(t, dir, proof)
		if strings.Count(html, "<svg") != 3 || strings.Contains(html, "NaN") || strings.Contains(html, "Inf") || strings.Contains(html, "ZgotmplZ") {
			t.Fatal(html)
		}
	})
}
