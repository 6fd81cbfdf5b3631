package app

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/pprof"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tonetify/govern/internal/strictjson"
)

const readyTimeout = 2 * time.Second

// ServeMetrics serves the health checks, the metrics and Go's profiles until ctx ends.
func (a *App) ServeMetrics(ctx context.Context, listener net.Listener) error {
	gauges := prometheus.NewRegistry()
	gauges.MustRegister(a.Operations.Gauges(a.Log))
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", alive)
	mux.HandleFunc("GET /readyz", a.ready)
	mux.Handle("GET /metrics", promhttp.HandlerFor(prometheus.Gatherers{a.Metrics.Registry, gauges},
		promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}))
	mux.HandleFunc("GET /debug/pprof/", pprof.Index)
	mux.HandleFunc("GET /debug/pprof/profile", pprof.Profile)
	return a.serve(ctx, listener, mux)
}

type health struct {
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

func alive(w http.ResponseWriter, _ *http.Request) {
	writeHealth(w, http.StatusOK, health{Status: "alive"})
}

func (a *App) ready(w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	if err := a.DB.Hot.Pgx.Ping(ctx); err != nil {
		a.Log.WarnContext(ctx, "not ready", "error", err)
		w.Header().Set("Retry-After", "1")
		writeHealth(w, http.StatusServiceUnavailable, health{Status: "unavailable", Reason: whyUnready(err)})
		return
	}
	writeHealth(w, http.StatusOK, health{Status: "ready"})
}

// whyUnready names no address or user, since anyone may ask.
func whyUnready(err error) string {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case refused:
		return "the database refuses with SQLSTATE " + refusal.Code + "; the log has its message"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "the database refuses connections"
	case errors.Is(err, context.DeadlineExceeded):
		return "the database did not answer within " + readyTimeout.String()
	}
	return "the database cannot be reached"
}

func writeHealth(w http.ResponseWriter, status int, h health) {
	body, _ := strictjson.Marshal(h) // strings always encode
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
