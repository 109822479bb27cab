package services

import (
	"os"

	"github.com/bytedance/gopkg/util/gctuner"
)

// PaceCollector lets this process's heap grow to 96 MB between collections, and beyond that by only a little
// each time. Go's default would collect a service's small heap dozens of times a second, and let
// the large one that thousands of connections make double. Call it once. GOGC overrides it.
func PaceCollector() {
	if os.Getenv("GOGC") == "" {
		gctuner.SetMinGCPercent(15)
		gctuner.Tuning(96 << 20)
	}
}
