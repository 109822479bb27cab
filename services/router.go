package services

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"log/slog"
	"net/http"
	"runtime"
	"strconv"
	"time"

	"github.com/gin-gonic/gin"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"

	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/token"
)

// handler answers a request whose caller has been let in. It returns a reply or an error, and writes nothing.
type handler func(*request) (reply, error)

// screen may turn a request away before its token is checked, to make a flood of refusals cheaper.
type screen func(*request) error

type reply struct {
	status   int
	body     any // a view, to be encoded as JSON
	replayed bool
}

func ok(view any) reply { return reply{status: http.StatusOK, body: view} }

func created(view any, replayed bool) reply {
	return reply{status: http.StatusCreated, body: view, replayed: replayed}
}

// statusHungUp is, as in nginx, what the metrics say of a client that left before its answer.
const statusHungUp = 499

// router is everything that all routes have in common.
type router struct {
	engine  *gin.Engine
	gate    *gate
	queries *queryLimit
	brake   *brake
	metrics *metrics
	log     *slog.Logger
	// An overload must not be made worse by a log line for each request refused.
	overloadLog rate.Sometimes
}

func newRouter(config Config, metrics *metrics) *router {
	gin.SetMode(gin.ReleaseMode)
	engine := gin.New()
	engine.HandleMethodNotAllowed = true
	engine.RedirectTrailingSlash = false
	// The shop's own accounts have a slash in their ids, and gin's own decoding would turn a "+" into a space.
	engine.UseEscapedPath, engine.UnescapePathValues = true, false

	r := &router{
		engine: engine, gate: newGate(config.Signer, config.BuyerRate), queries: newQueryLimit(config.MaxWaiting),
		brake: newBrake(runtime.GOMAXPROCS(0), config.MaxWaiting), metrics: metrics, log: config.Log, overloadLog: rate.Sometimes{Interval: time.Second},
	}
	engine.NoRoute(r.serve("unknown", anyone, func(*request) (reply, error) {
		return reply{}, refusal.New(refusal.NotFound, "the %s service has no such path; /openapi.json lists the paths", config.Name)
	}))
	engine.NoMethod(r.serve("unknown", anyone, func(*request) (reply, error) {
		return reply{}, malformed{http.StatusMethodNotAllowed, "this path does not take that method; the Allow header lists those it takes"}
	}))
	return r
}

func (r *router) operations(h *health) {
	getOrHead := []string{http.MethodGet, http.MethodHead}
	r.engine.Match(getOrHead, "/healthz", func(c *gin.Context) { c.JSON(http.StatusOK, map[string]string{"status": "ok"}) })
	r.engine.Match(getOrHead, "/readyz", h.ready)
	r.engine.GET("/metrics", gin.WrapH(promhttp.HandlerFor(r.metrics.registry, promhttp.HandlerOpts{})))
	r.engine.GET("/openapi.json", openAPIHandler())
}

func (r *router) handle(method, path string, who access, h handler, screens ...screen) {
	r.engine.Handle(method, path, r.serve(method+" "+path, who, h, screens...))
}

func (r *router) serve(route string, who access, h handler, screens ...screen) gin.HandlerFunc {
	latency := r.metrics.latency.WithLabelValues(route)
	return func(c *gin.Context) {
		began := time.Now()
		req := newRequest(c, r.queries)
		header := c.Writer.Header()
		header.Set(requestIDHeader, req.id)

		answer, err := r.run(req, who, h, screens)
		contentType, outcome := "application/json", "ok"
		if err != nil {
			p := problemFor(err, req.id)
			p.advise(header)
			if p.temporary() {
				r.brake.hold(req.ctx(), began)
			}
			answer, contentType, outcome = reply{status: p.Status, body: p}, "application/problem+json", string(p.Code)
		}
		if answer.replayed {
			header.Set("Idempotent-Replayed", "true")
		}
		// Only text that a client sent can be invalid UTF-8, and only in an error. Nothing else can fail to encode.
		body, _ := json.Marshal(answer.body, jsontext.AllowInvalidUTF8(true))
		c.Data(answer.status, contentType, append(body, '\n'))

		if answer.status == http.StatusServiceUnavailable && req.ctx().Err() != nil {
			answer.status, outcome = statusHungUp, "hung_up" // nobody was turned away
		}
		latency.Observe(time.Since(began).Seconds())
		r.metrics.requests.WithLabelValues(route, strconv.Itoa(answer.status), outcome).Inc()
		r.record(req, route, answer.status, err)
	}
}

func (r *router) run(req *request, who access, h handler, screens []screen) (answer reply, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	for _, check := range screens {
		if err := check(req); err != nil {
			return reply{}, err
		}
	}
	if req.caller, err = r.gate.admit(req.gin.Request, who); err != nil {
		return reply{}, err
	}
	return h(req)
}

// record logs failures and what admins change. What buyers do is in the database and the metrics.
func (r *router) record(req *request, route string, status int, err error) {
	write := func(level slog.Level, message string, more ...slog.Attr) {
		r.log.LogAttrs(req.ctx(), level, message, append(more,
			slog.String("request_id", req.id), slog.String("route", route), slog.String("path", req.gin.Request.URL.Path),
			slog.String("caller", cmp.Or(req.caller.Subject, "-")), slog.Int("status", status))...)
	}
	switch {
	case status == http.StatusInternalServerError:
		write(slog.LevelError, "a request failed", slog.String("error", describe(err)))
	case status == http.StatusServiceUnavailable:
		r.overloadLog.Do(func() { write(slog.LevelWarn, "requests are being turned away", slog.String("error", describe(err))) })
	case err == nil && req.caller.Role == token.Admin && req.gin.Request.Method != http.MethodGet && !req.routine:
		write(slog.LevelInfo, "an admin made a change")
	}
}
