package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/gin-gonic/gin"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/token"
	"github.com/seckill/seckill/services"
)

// rivalCommand, as the first argument, makes this program one instance of a rival.
const rivalCommand = "rival"

// design names a rival.
type design string

const (
	redsyncLock     design = "redsync"
	zooKeeperLock   design = "zk"
	gormUpdate      design = "gorm"
	rawUpdate       design = "raw"
	luaDecrement    design = "lua"
	emptyHandler    design = "empty"
	selectForUpdate design = "for-update"
)

// rival has our tokens, tables, durability, replies and garbage collector setting. It is spared
// the rest: it writes no stock movements, checks no sale window, and has no metrics or rate limit.
type rival struct {
	db             *database.DB
	dbURL, lockURL string
	signer         *token.Signer
}

// serveRival takes a design, the URLs of the database and the lock store and a number of connections, and prints its address.
func serveRival(ctx context.Context) (err error) {
	services.PaceCollector()
	chosen := design(os.Args[2])
	r := rival{dbURL: os.Args[3], lockURL: os.Args[4]}
	if r.signer, err = token.NewSigner([]byte(os.Getenv("SECKILL_SECRET"))); err != nil {
		return err
	}
	if r.db, err = database.Open(ctx, r.dbURL, database.Options{}); err != nil {
		return err
	}
	pool, err := strconv.Atoi(os.Args[5])
	if err != nil {
		return err
	}
	r.db.SQL.SetMaxOpenConns(pool)
	r.db.SQL.SetMaxIdleConns(pool)

	gin.SetMode(gin.ReleaseMode)
	router := gin.New()
	switch chosen {
	case emptyHandler:
		router.POST("/v1/seckill/:id", func(c *gin.Context) { c.Status(http.StatusConflict) })
	case selectForUpdate:
		router.POST("/v1/transfers", r.handle(r.transfer))
	default:
		sell, err := r.seller(chosen)
		if err != nil {
			return err
		}
		router.POST("/v1/seckill/:id", r.handle(func(c *gin.Context, buyer token.Identity) (order, error) {
			o := newOrder(c.Param("id"), buyer.Subject)
			return o, sell(o)
		}))
	}

	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	return (&http.Server{Handler: router, ReadTimeout: 10 * time.Second}).Serve(listener)
}

var errRefused = errors.New("refused")

func (r rival) handle[Reply any](work func(*gin.Context, token.Identity) (Reply, error)) gin.HandlerFunc {
	return func(c *gin.Context) {
		caller, err := r.signer.Verify(strings.TrimPrefix(c.GetHeader("Authorization"), "Bearer "))
		if err != nil {
			c.String(http.StatusUnauthorized, "%v", err)
			return
		}
		switch reply, err := work(c, caller); {
		case err == nil:
			c.JSON(http.StatusCreated, reply)
		case errors.Is(err, errRefused):
			c.Status(http.StatusConflict)
		default:
			c.String(http.StatusInternalServerError, "%v", err)
		}
	}
}
