package postgres

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/sethvargo/go-retry"

	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/migrations"
)

const (
	migrationName = "govern migrate"
	gooseTable    = "goose_db_version"
	// markerTable has no columns. It tells a schema of Govern's from another application's, even before its first migration.
	markerTable = "govern_schema"
)

// migration is one run of Migrate.
type migration struct {
	schema   string
	queue    QueueSchema
	progress func(step string)
	pool     *pgxpool.Pool
}

// Migrate makes Govern's schema, or moves a released installation into it. It then runs the queue's migrations
// and Govern's, and returns how many it applied. Callers take turns, so any number may run it at once.
func Migrate(ctx context.Context, settings config.Database, queue QueueSchema, progress func(step string)) (int, error) {
	conn, err := connectChecked(ctx, settings, migrationName)
	if err != nil {
		return 0, err
	}
	defer closeConn(ctx, conn)
	m := &migration{schema: settings.Schema, queue: queue, progress: progress}
	if err := m.awaitTurn(ctx, conn); err != nil {
		return 0, err
	}
	if m.pool, err = openMigrationPool(ctx, settings); err != nil {
		return 0, err
	}
	defer m.pool.Close()

	if err := m.claimSchema(ctx, conn); err != nil {
		return 0, err
	}
	queueSteps, err := queue.Migrate(ctx, m.pool, m.schema)
	if err != nil {
		return 0, fmt.Errorf("migrate the queue: %w", err)
	}
	steps, err := m.applyOwn(ctx)
	return queueSteps + steps, err
}

// awaitTurn takes a lock for as long as the connection lasts. It is one lock for all schemas, since a move spans two.
// It polls, since a statement that waits holds a snapshot, which CREATE INDEX CONCURRENTLY would wait for in turn.
func (m *migration) awaitTurn(ctx context.Context, conn *pgx.Conn) error {
	if _, err := conn.Exec(ctx, `SET idle_session_timeout = 0`); err != nil {
		return err
	}
	sayWaiting := sync.OnceFunc(func() { m.progress("Waiting for another migration to finish") })
	return retry.Constant(ctx, 100*time.Millisecond, func(ctx context.Context) error {
		var locked bool
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(hashtext('govern migrate'))`).Scan(&locked); err != nil || locked {
			return err
		}
		sayWaiting()
		return retry.RetryableError(errors.New("another migration is running"))
	})
}

func openMigrationPool(ctx context.Context, settings config.Database) (*pgxpool.Pool, error) {
	parsed, err := parseURL(settings, migrationName)
	if err != nil {
		return nil, err
	}
	parsed.MaxConns, parsed.MinConns, parsed.MinIdleConns = 2, 0, 0
	parsed.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings(settings.Schema)+`SET statement_timeout = 0`)
		return err
	}
	return pgxpool.NewWithConfig(ctx, parsed)
}

// claimSchema makes the schema Govern's. The connection still has the search path that a released version would have had.
func (m *migration) claimSchema(ctx context.Context, conn *pgx.Conn) error {
	tables, tablesErr := tablesIn(ctx, conn, m.schema)
	released, releasedErr := findReleased(ctx, conn, m.schema)
	claimed := slices.Contains(tables, markerTable)
	switch err := errors.Join(tablesErr, releasedErr); {
	case err != nil:
		return err
	case claimed && released != nil:
		return fmt.Errorf("GOVERN_SCHEMA: the schema %q holds one installation, and DATABASE_URL leads to another, of the first release, in %q; "+
			"give each a GOVERN_SCHEMA of its own, or drop the tables of the one that is not in use", m.schema, released.schema)
	case claimed:
		return nil
	case len(tables) > 0 && (released == nil || released.schema != m.schema || released.sharesRiver || released.sharesGoose):
		return fmt.Errorf("GOVERN_SCHEMA: another application uses the schema %q; name one that is empty or does not exist yet", m.schema)
	}
	if err := m.checkHidesNothing(ctx, conn, released); err != nil {
		return err
	}
	if released != nil {
		return m.move(ctx, conn, released)
	}
	return pgx.BeginFunc(ctx, m.pool, func(tx pgx.Tx) error { return m.markSchema(ctx, tx) })
}

// checkHidesNothing guards another application that connects as the same role. The default search path starts with the
// schema that has the role's name, so once that exists the application would find Govern's tables in place of its own.
func (m *migration) checkHidesNothing(ctx context.Context, conn *pgx.Conn, released *releasedInstallation) error {
	var moving []string
	if released != nil {
		moving = released.movingTables()
	}
	var hidden *string
	err := conn.QueryRow(ctx, `
		SELECT min(schemaname || '.' || tablename) FROM pg_tables
		WHERE current_user = $1 AND current_setting('search_path') LIKE '%$user%' AND tableowner = current_user
			AND schemaname = ANY(current_schemas(false)) AND schemaname <> $1 AND tablename <> ALL(coalesce($2::text[], '{}'))`,
		m.schema, moving).Scan(&hidden)
	if hidden != nil {
		return fmt.Errorf("GOVERN_SCHEMA: the role %q also owns %s, and a schema with the role's name would come first on the search path of "+
			"whatever else connects as it; nothing was changed. Set GOVERN_SCHEMA to another name, or run ALTER ROLE %s SET search_path = public "+
			"and have the role's other applications reconnect", m.schema, *hidden, quote(m.schema))
	}
	return err
}

func (m *migration) markSchema(ctx context.Context, tx pgx.Tx) error {
	// IF NOT EXISTS would ask for the right to create schemas, which a role that was given one need not have.
	var exists bool
	err := tx.QueryRow(ctx, `SELECT to_regnamespace($1) IS NOT NULL`, quote(m.schema)).Scan(&exists)
	if err == nil && !exists {
		_, err = tx.Exec(ctx, `CREATE SCHEMA `+quote(m.schema))
	}
	if err == nil {
		_, err = tx.Exec(ctx, `CREATE TABLE `+quote(m.schema, markerTable)+` ()`)
	}
	if err != nil {
		return fmt.Errorf("create the schema %q, for which the role must own it or the database: %w", m.schema, err)
	}
	return nil
}

func (m *migration) applyOwn(ctx context.Context) (applied int, _ error) {
	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(m.pool), migrations.Files, goose.WithTableName(gooseTable))
	if err != nil {
		return 0, err
	}
	defer provider.Close()
	steps, err := provider.Status(ctx)
	for _, step := range steps {
		if step.State != goose.StatePending {
			continue
		}
		m.progress("Applying " + path.Base(step.Source.Path))
		if _, err := provider.ApplyVersion(ctx, step.Source.Version, true); err != nil {
			return applied, err
		}
		applied++
	}
	return applied, err
}

func tablesIn(ctx context.Context, conn *pgx.Conn, schema string) ([]string, error) {
	rows, _ := conn.Query(ctx, `SELECT tablename::text FROM pg_tables WHERE schemaname = $1`, schema)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
