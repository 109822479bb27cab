package loadtest

import (
	"net/http"
	"testing"
	"time"

	"github.com/seckill/seckill/loadtest/traffic"
)

// wins makes a call from each pair of times, in milliseconds.
func wins(spans ...[2]int64) (calls []*traffic.Call) {
	for _, span := range spans {
		calls = append(calls, &traffic.Call{Kind: traffic.Order, Status: http.StatusCreated, Sent: time.UnixMilli(span[0]), Received: time.UnixMilli(span[1])})
	}
	return calls
}

func TestGapCountsOnlyWhileAWinnerWaits(t *testing.T) {
	for name, c := range map[string]struct {
		calls []*traffic.Call
		want  int64
	}{
		"no sale":                         {nil, 0},
		"nobody came for a while":         {wins([2]int64{0, 10}, [2]int64{5000, 5020}), 20},
		"all waited":                      {wins([2]int64{0, 10}, [2]int64{5, 3010}, [2]int64{2000, 3020}), 3000},
		"a later buyer was served first":  {wins([2]int64{0, 10}, [2]int64{2990, 3000}, [2]int64{100, 3010}), 2900},
		"one waited while others went on": {wins([2]int64{0, 300}, [2]int64{90, 100}, [2]int64{190, 200}), 100},
	} {
		if got := longestGap(c.calls); got.Milliseconds() != c.want {
			t.Errorf("%s: %v, want %d ms", name, got, c.want)
		}
	}
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	var spans [][2]int64
	for latency := range int64(200) {
		spans = append(spans, [2]int64{0, 200 - latency})
	}
	calls := wins(spans...)
	if got, want := summarize(calls, span(calls)), (Stats{Count: 200, PerSecond: 1000, P50: 100, P99: 198}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
