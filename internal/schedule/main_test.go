package schedule_test

import (
	"testing"

	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }
