package batch_test

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/seckill/seckill/lockkit/internal/batch"
)

var errRefused = errors.New("refused")

// exchange submits each letter while the first is in flight. It returns the batches that were
// sent, sorted, and each letter's reply: its capital, or "-" for an error. "!" is refused and "z" stalls.
func exchange(t *testing.T, letters string) (batches []string, replies string, lastSent time.Duration) {
	synctest.Test(t, func(*testing.T) {
		var mu sync.Mutex
		started := time.Now()
		lane := &batch.Lane[rune, rune]{
			Limit:   3,
			Key:     func(letter rune) string { return string(letter) },
			Refused: func(err error) bool { return errors.Is(err, errRefused) },
			Send: func(commands []rune) ([]rune, error) {
				mu.Lock()
				batches, lastSent = append(batches, string(commands)), time.Since(started)
				mu.Unlock()
				if time.Sleep(time.Millisecond); slices.Contains(commands, 'z') {
					time.Sleep(time.Minute)
				}
				if slices.Contains(commands, '!') {
					return nil, errRefused
				}
				return []rune(strings.ToUpper(string(commands))), nil
			},
		}
		var results []chan batch.Result[rune]
		for i, letter := range letters {
			results = append(results, make(chan batch.Result[rune], 1))
			lane.Submit(letter, results[i])
			synctest.Wait()
		}
		for _, result := range results {
			if r := <-result; r.Err != nil {
				replies += "-"
			} else {
				replies += string(r.Reply)
			}
		}
		lane.Close()
		lane.Wait()
	})
	slices.Sort(batches)
	return batches, replies, lastSent
}

func TestLane(t *testing.T) {
	for _, c := range []struct {
		name, letters, batches, replies string
		lastSent                        time.Duration
	}{
		{"those that wait share a batch, up to the limit", "abcde", "a bcd e", "ABCDE", 2 * time.Millisecond},
		{"a repeated key goes beside its batch", "abcb", "a b bc", "ABCB", time.Millisecond},
		{"a refused command fails alone", "ab!c", "! a b b!c c", "AB-C", 2 * time.Millisecond},
		{"the whole backlog overtakes a stalled batch", "zabzcdze", "abz cdz e z", "ZABZCDZE", 100 * time.Millisecond},
	} {
		batches, replies, lastSent := exchange(t, c.letters)
		if strings.Join(batches, " ") != c.batches || replies != c.replies || lastSent != c.lastSent {
			t.Errorf("%s: sent %q by %v and got %q; want %q by %v and %q", c.name, batches, lastSent, replies, c.batches, c.lastSent, c.replies)
		}
	}
}

func TestClosedLaneSendsNothing(t *testing.T) {
	var lane batch.Lane[int, int]
	lane.Close()
	if _, err := lane.Do(t.Context(), 1); !errors.Is(err, batch.ErrClosed) {
		t.Fatal(err)
	}
}
