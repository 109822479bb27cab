package lockkit_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A program links only what its imports depend on.
func TestABackEndLinksNoClientButItsOwn(t *testing.T) {
	const lockkit = "github.com/seckill/seckill/lockkit"
	heavy := []string{"github.com/redis/", "github.com/go-zookeeper/", "go.etcd.io/", "github.com/go-sql-driver/", "github.com/gin-gonic/", "gorm.io/", "github.com/prometheus/"}
	for backEnd, own := range map[string][]string{
		"memlock": nil, "redislock": heavy[0:1], "zklock": heavy[1:2], "etcdlock": heavy[2:3], "mysqllock": heavy[3:4],
	} {
		packages, err := exec.Command("go", "list", "-deps", lockkit, lockkit+"/"+backEnd).Output()
		if err != nil {
			t.Fatal(err)
		}
		linked := slices.DeleteFunc(slices.Clone(heavy), func(library string) bool { return !strings.Contains(string(packages), library) })
		if !slices.Equal(linked, own) {
			t.Errorf("lockkit with %s links %v, not %v", backEnd, linked, own)
		}
	}
}
