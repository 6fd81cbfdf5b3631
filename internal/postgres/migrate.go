package postgres

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/sethvargo/go-retry"

	"github.com/tonetify/govern/migrations"
)

const (
	minServerVersion = 15_00_00
	undefinedTable   = "42P01"
)

// ErrSchemaBehind means that this program needs migrations which have not run.
var ErrSchemaBehind = errors.New("the database's schema is behind this program: run `govern migrate`")

// Migrate runs the queue's migrations and then Govern's, and returns how many
// it applied. Callers take turns, so any number may run it at once.
func Migrate(ctx context.Context, url string, migrateQueue func(context.Context, *pgxpool.Pool) (int, error)) (int, error) {
	conn, config, err := connect(ctx, url, "govern migrate")
	if err != nil {
		return 0, err
	}
	defer closeConn(ctx, conn)
	if err := checkServer(ctx, conn); err != nil {
		return 0, err
	}
	// Polled, since a statement that waits holds a snapshot, which CREATE INDEX CONCURRENTLY would wait for in turn.
	err = retry.Constant(ctx, 100*time.Millisecond, func(ctx context.Context) error {
		var locked bool
		if err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock(hashtext('govern migrate'))`).Scan(&locked); err != nil || locked {
			return err
		}
		return retry.RetryableError(errors.New("another migration is running"))
	})
	if err != nil {
		return 0, err
	}

	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return 0, err
	}
	defer pool.Close()
	queueSteps, err := migrateQueue(ctx, pool)
	if err != nil {
		return 0, fmt.Errorf("migrate the queue: %w", err)
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, stdlib.OpenDBFromPool(pool), migrations.Files)
	if err != nil {
		return 0, err
	}
	applied, err := provider.Up(ctx)
	return queueSteps + len(applied), errors.Join(err, provider.Close())
}

func checkServer(ctx context.Context, conn *pgx.Conn) error {
	var version int
	var encoding string
	err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int, current_setting('server_encoding')`).Scan(&version, &encoding)
	switch {
	case err != nil:
		return err
	case version < minServerVersion:
		return fmt.Errorf("DATABASE_URL: the server is PostgreSQL %d, and Govern needs 15 or later", version/1_00_00)
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return fmt.Errorf("DATABASE_URL: the database's encoding is %s, which cannot hold every script; create it with ENCODING 'UTF8'", encoding)
	}
	return nil
}

// checkSchema accepts a newer schema, so that old processes can run during an upgrade.
func checkSchema(ctx context.Context, url string) error {
	conn, err := Connect(ctx, url, "govern")
	if err != nil {
		return err
	}
	defer closeConn(ctx, conn)
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return err
	}
	needed, err := goose.NumericComponent(files[len(files)-1])
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, defaultQueryTimeout)
	defer cancel()
	var have int64
	err = conn.QueryRow(ctx, `SELECT coalesce(max(version_id), 0) FROM goose_db_version`).Scan(&have)
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code == undefinedTable || err == nil && have < needed {
		return ErrSchemaBehind
	}
	return err
}
