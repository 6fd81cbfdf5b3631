package app

import (
	"context"
	"net"
	"net/http"
	"net/http/pprof"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/platform/postgres"
)

const (
	readyTimeout   = 2 * time.Second
	readyFreshness = 250 * time.Millisecond
)

// ServeMetrics serves the health checks, the metrics and Go's profiles until ctx ends.
func (a *App) ServeMetrics(ctx context.Context, listener net.Listener) error {
	gauges := prometheus.NewRegistry()
	gauges.MustRegister(a.Status.Gauges(a.Log))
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
	if reason := a.whyUnready(r.Context()); reason != "" {
		w.Header().Set("Retry-After", "1")
		writeHealth(w, http.StatusServiceUnavailable, health{Status: "unavailable", Reason: reason})
		return
	}
	writeHealth(w, http.StatusOK, health{Status: "ready"})
}

// readiness is the last answer to whether the database takes writes.
type readiness struct {
	mu        sync.Mutex
	checkedAt time.Time
	reason    string
}

// whyUnready is empty if the database takes writes. Anyone may ask, so the
// reason names no address or user, and many askers share one write.
func (a *App) whyUnready(ctx context.Context) string {
	last := &a.readiness
	last.mu.Lock()
	defer last.mu.Unlock()
	if time.Since(last.checkedAt) < readyFreshness {
		return last.reason
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readyTimeout)
	defer cancel()
	err := a.DB.CheckWrites(ctx)
	last.checkedAt, last.reason = time.Now(), ""
	if err != nil {
		a.Log.WarnContext(ctx, "not ready", "error", postgres.WithMend(err))
		last.reason = "the database fails; the log has the cause"
		if trouble := postgres.TroubleOf(err); trouble != nil {
			last.reason = trouble.Error()
		}
	}
	return last.reason
}

func writeHealth(w http.ResponseWriter, status int, h health) {
	body, _ := strictjson.Marshal(h) // strings always encode
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(body)
}
