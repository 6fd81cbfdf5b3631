// Package app puts the parts together, for the three programs and for tests.
package app

import (
	"context"
	"log/slog"

	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"

	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/platform/hostcall"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/queue"
	"github.com/tonetify/govern/internal/platform/telemetry"
	"github.com/tonetify/govern/internal/usecase/ledger"
	"github.com/tonetify/govern/internal/usecase/permits"
	"github.com/tonetify/govern/internal/usecase/proposals"
	"github.com/tonetify/govern/internal/usecase/registry"
	"github.com/tonetify/govern/internal/usecase/retention"
	"github.com/tonetify/govern/internal/usecase/status"
	"github.com/tonetify/govern/internal/usecase/tools"
)

// App is one process's connections and use-cases.
type App struct {
	Config  config.Config
	Log     *slog.Logger
	Metrics *telemetry.Metrics
	Tracer  trace.Tracer // records nothing unless it is replaced before serving

	DB        *postgres.DB
	Ledger    *ledger.Ledger
	Registry  *registry.Registry
	Proposals *proposals.Service
	Permits   *permits.Service
	Tools     *tools.Service
	Status    *status.Service
	Retention *retention.Service

	queue     *queue.Queue
	client    *hostcall.Client
	readiness readiness
}

// Migrate brings a database up to date, says each step as it starts, and counts the migrations that it applied.
func Migrate(ctx context.Context, database config.Database, progress func(step string)) (int, error) {
	return postgres.Migrate(ctx, database, queue.Schema(), progress)
}

// Open is New for a database that must be there now, and migrated.
func Open(ctx context.Context, name string, cfg config.Config, log *slog.Logger) (*App, error) {
	a, err := New(ctx, name, cfg, log)
	if err != nil {
		return nil, err
	}
	if err := a.DB.Check(ctx); err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// New connects to nothing, and starts nothing. The name shows in pg_stat_activity.
func New(ctx context.Context, name string, cfg config.Config, log *slog.Logger) (*App, error) {
	db, err := postgres.New(ctx, cfg.Database, queue.Schema(), name)
	if err != nil {
		return nil, err
	}
	a := &App{Config: cfg, Log: log, Metrics: telemetry.NewMetrics(), Tracer: noop.Tracer{}, DB: db, queue: queue.New(db, log)}
	a.client = hostcall.NewClient(cfg.AllowNetworks, cfg.EgressProxy, cfg.DeliveryTimeout, cfg.SinkConcurrency)
	a.Ledger = ledger.New(db, a.queue, log, a.Metrics)
	a.Registry = registry.New(db, cfg.Keyring, cfg.AllowNetworks)
	a.Proposals = proposals.New(db, a.Ledger, a.Registry, cfg.RetryWindow)
	a.Permits = permits.New(db, a.Ledger)
	a.Tools = tools.New(db, a.Registry, a.client, cfg.SinkConcurrency, log, a.Metrics)
	a.Status = status.New(db)
	a.Retention = retention.New(db)
	return a, nil
}

// Close releases everything. Call it once nothing is served any more.
func (a *App) Close() {
	a.Ledger.Close()
	a.client.Close()
	a.DB.Close()
}
