package services

import (
	"os"

	"github.com/bytedance/gopkg/util/gctuner"
)

// PaceCollector lets this process's heap grow towards 96 MB between collections, and beyond that by 50%.
// Go's default would collect a service's small heap dozens of times a second, and would
// double the large one that thousands of connections make. Call it once. GOGC overrides it.
func PaceCollector() {
	if os.Getenv("GOGC") == "" {
		gctuner.SetMinGCPercent(50)
		gctuner.SetMaxGCPercent(300)
		gctuner.Tuning(96 << 20)
	}
}
