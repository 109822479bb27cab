package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
)

const temporaryPrefix = "seckill-sandbox-"

// temporaryDir makes a directory named after a reserved port. A process that is
// killed cannot remove its own, so those whose port is free again go first.
func temporaryDir(owner *Port) (string, error) {
	others, _ := filepath.Glob(filepath.Join(os.TempDir(), temporaryPrefix+"*"))
	for _, dir := range others {
		var number int
		if _, err := fmt.Sscanf(filepath.Base(dir), temporaryPrefix+"%d-", &number); err != nil {
			continue
		}
		if port, err := claimPort(number); err == nil {
			_ = os.RemoveAll(dir)
			port.Release()
		}
	}
	return os.MkdirTemp("", fmt.Sprintf("%s%d-", temporaryPrefix, owner.Number))
}
