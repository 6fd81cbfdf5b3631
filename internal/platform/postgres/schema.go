package postgres

import (
	"context"
	"fmt"
	"io/fs"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/pressly/goose/v3"

	"github.com/tonetify/govern/migrations"
)

const minServerVersion = 15_00_00

// QueueSchema is the part of the schema that the queue brings.
type QueueSchema struct {
	Version int // of its last migration; they count from 1
	// Migrate applies what is missing in a schema, and counts the steps.
	Migrate func(ctx context.Context, pool *pgxpool.Pool, schema string) (int, error)
}

func checkServer(ctx context.Context, conn *pgx.Conn) error {
	var version int
	var encoding string
	err := conn.QueryRow(ctx, `SELECT current_setting('server_version_num')::int, current_setting('server_encoding')`).Scan(&version, &encoding)
	switch {
	case err != nil:
		return err
	case version < minServerVersion:
		return &Trouble{Reason: fmt.Sprintf("the server is PostgreSQL %d", version/1_00_00), Mend: "use PostgreSQL 15 or later"}
	case encoding != "UTF8" && encoding != "SQL_ASCII":
		return &Trouble{Reason: "the database's encoding is " + encoding + ", which cannot hold every script", Mend: "create it with ENCODING 'UTF8'"}
	}
	return nil
}

// checkSchema accepts a newer schema, so that old processes can run during an upgrade.
func checkSchema(ctx context.Context, conn *pgx.Conn, schema string, queue QueueSchema) error {
	files, err := fs.Glob(migrations.Files, "*.sql")
	if err != nil {
		return err
	}
	needed, err := goose.NumericComponent(files[len(files)-1])
	if err != nil {
		return err
	}
	var current bool
	err = conn.QueryRow(ctx, `SELECT to_regclass($3) IS NOT NULL
		AND (SELECT coalesce(max(version_id), 0) FROM `+quote(schema, gooseTable)+`) >= $1
		AND (SELECT count(*) FROM `+quote(schema, "river_migration")+` WHERE line = 'main') >= $2`,
		needed, queue.Version, quote(schema, markerTable)).Scan(&current)
	if state := sqlState(err); state == undefinedTable || state == undefinedColumn || err == nil && !current {
		return ErrSchemaBehind
	}
	return err
}
