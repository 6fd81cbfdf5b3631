// Package neighbour is another application in Govern's database. It uses River and goose in the
// ordinary way, in the schema public, and keeps an account of its jobs for the audit.
package neighbour

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/tonetify/govern/test/system/audit"
)

const (
	// SchemaVersion is the neighbour's one migration. Govern has another of the same number.
	SchemaVersion = 2

	orderInterval  = 100 * time.Millisecond
	reportInterval = time.Second
	// patience bounds each statement and each job.
	patience = 5 * time.Second
)

// invoice is the ordinary job, and report the periodic one.
type (
	invoice struct{}
	report  struct{}
)

func (invoice) Kind() string { return "invoice" }
func (report) Kind() string  { return "report" }

// App is a running neighbour.
type App struct {
	pool       *pgxpool.Pool
	river      *river.Client[pgx.Tx]
	stopOrders func()

	mu           sync.Mutex
	log          audit.NeighbourLog
	lastPeriodic time.Time
}

// Start migrates the database and works until Close. It queues a job ten times a second until StopOrders.
func Start(ctx context.Context, url string) (*App, error) {
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	config.ConnConfig.RuntimeParams["search_path"] = "public"
	config.ConnConfig.ConnectTimeout = patience
	config.ConnConfig.Tracer = statementDeadline{}
	a := &App{}
	if a.pool, err = pgxpool.NewWithConfig(ctx, config); err != nil {
		return nil, err
	}
	if err = a.migrate(ctx); err == nil {
		err = a.startRiver(ctx)
	}
	if err != nil {
		a.pool.Close()
		return nil, fmt.Errorf("start the neighbour: %w", err)
	}
	ordering, cancel := context.WithCancel(ctx)
	var orders sync.WaitGroup
	orders.Go(func() { a.takeOrders(ordering) })
	a.stopOrders = func() { cancel(); orders.Wait() }
	return a, nil
}

func (a *App) migrate(ctx context.Context) error {
	migrator, err := rivermigrate.New(riverpgxv5.New(a.pool), &rivermigrate.Config{Logger: warnings()})
	if err != nil {
		return err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return err
	}
	createOrders := &goose.GoFunc{RunTx: func(ctx context.Context, tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, "CREATE TABLE orders (invoice_job bigint PRIMARY KEY)")
		return err
	}}
	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(a.pool), nil,
		goose.WithGoMigrations(goose.NewGoMigration(SchemaVersion, createOrders, nil)))
	if err != nil {
		return err
	}
	defer provider.Close()
	if _, err := provider.Up(ctx); err != nil {
		return err
	}
	a.log.SchemaAtStart, err = Describe(ctx, a.pool, "public")
	return err
}

func (a *App) startRiver(ctx context.Context) (err error) {
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(_ context.Context, job *river.Job[invoice]) error {
		a.record(func() { a.log.Worked = append(a.log.Worked, job.ID) })
		return nil
	}))
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[report]) error {
		a.record(func() { a.log.PeriodicRuns, a.lastPeriodic = a.log.PeriodicRuns+1, time.Now() })
		return nil
	}))
	a.river, err = river.NewClient(riverpgxv5.New(a.pool), &river.Config{
		ID:      audit.NeighbourID,
		Logger:  warnings(),
		Queues:  map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 10}},
		Workers: workers,
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(river.PeriodicInterval(reportInterval),
			func() (river.JobArgs, *river.InsertOpts) { return report{}, nil }, nil)},
		// A fault can leave a job marked as running, and River's default would leave it for an hour.
		JobTimeout:           patience,
		RescueStuckJobsAfter: 2 * patience,
	})
	if err != nil {
		return err
	}
	return a.river.Start(ctx)
}

func (a *App) takeOrders(ctx context.Context) {
	for ctx.Err() == nil {
		// An order that fails is not acknowledged, so nothing is owed for it.
		if jobID, err := a.takeOrder(ctx); err == nil {
			a.record(func() { a.log.Queued = append(a.log.Queued, jobID) })
		}
		time.Sleep(orderInterval)
	}
}

func (a *App) takeOrder(ctx context.Context) (jobID int64, err error) {
	err = pgx.BeginFunc(ctx, a.pool, func(tx pgx.Tx) error {
		inserted, err := a.river.InsertTx(ctx, tx, invoice{}, nil)
		if err != nil {
			return err
		}
		jobID = inserted.Job.ID
		_, err = tx.Exec(ctx, "INSERT INTO orders VALUES ($1)", jobID)
		return err
	})
	return jobID, err
}

// StopOrders lets the neighbour come to rest. Its periodic job goes on.
func (a *App) StopOrders() { a.stopOrders() }

// Log returns the neighbour's account, with what its tables hold now.
func (a *App) Log(ctx context.Context) (log audit.NeighbourLog, err error) {
	a.record(func() {
		log = a.log
		log.SincePeriodic = time.Since(a.lastPeriodic)
	})
	rows, _ := a.pool.Query(ctx, "SELECT id, kind, state::text, attempted_by FROM river_job ORDER BY id")
	if log.Jobs, err = pgx.CollectRows(rows, pgx.RowToStructByPos[audit.Job]); err != nil {
		return log, err
	}
	log.Schema, err = Describe(ctx, a.pool, "public")
	return log, err
}

// Close stops the neighbour.
func (a *App) Close(ctx context.Context) error {
	a.stopOrders()
	defer a.pool.Close()
	return a.river.Stop(ctx)
}

func (a *App) record(change func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	change()
}

func warnings() *slog.Logger {
	return slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
}

// statementDeadline ends a statement whose connection has gone silent, which River would wait on for minutes.
type statementDeadline struct{}

func (statementDeadline) TraceQueryStart(ctx context.Context, _ *pgx.Conn, _ pgx.TraceQueryStartData) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	time.AfterFunc(patience, cancel)
	return ctx
}

func (statementDeadline) TraceQueryEnd(context.Context, *pgx.Conn, pgx.TraceQueryEndData) {}
