package services

import (
	"context"
	"log/slog"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/lockguard"
)

// health is kept up to date in the background, so that asking costs no I/O and waits behind no request.
type health struct {
	db           *database.DB
	locks        *lockguard.Guard // nil with NoLock
	databaseDown atomic.Bool
}

func (h *health) databaseUp() bool  { return !h.databaseDown.Load() }
func (h *health) lockStoreUp() bool { return h.locks == nil || h.locks.StoreUp() }
func (h *health) degraded() bool    { return h.locks != nil && h.locks.Degraded() }

func (h *health) watchDatabase(ctx context.Context, log *slog.Logger) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(500 * time.Millisecond):
		}
		ping, cancel := context.WithTimeout(ctx, 3*time.Second)
		err := h.db.SQL.PingContext(ping)
		cancel()
		switch down := err != nil; {
		case ctx.Err() != nil || h.databaseDown.Swap(down) == down:
		case down:
			log.Error("the database is unreachable", "error", err)
		default:
			log.Info("the database is back")
		}
	}
}

type readiness struct {
	Status    string `json:"status"`
	Database  string `json:"database"`
	LockStore string `json:"lock_store"`
}

func (h *health) ready(c *gin.Context) {
	word := map[bool]string{true: "up", false: "down"}
	status, body := http.StatusOK, readiness{Status: "ready", Database: word[h.databaseUp()], LockStore: word[h.lockStoreUp()]}
	switch {
	case h.databaseUp() && h.degraded():
		body.Status = "degraded"
	case !h.databaseUp() || !h.lockStoreUp():
		status, body.Status = http.StatusServiceUnavailable, "unavailable"
	}
	c.JSON(status, body)
}
