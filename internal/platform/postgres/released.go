package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
)

// The first release kept these in whichever schema came first on the search path, maybe beside another application.
var (
	releasedTables = []string{
		"workspaces", "hosts", "profiles", "credentials", "bindings", "api_keys", "grants", "proposals", "proposal_states", "events",
		"feed_epoch", "attempts", "permits", "discrepancies", "tool_calls", "host_health", "host_activity", "audit_log",
	}
	riverTables = []string{"river_job", "river_leader", "river_queue", "river_notification", "river_migration"}
)

// releasedPresenceClass is the first half of the advisory lock that its workers hold: "GOVW".
const releasedPresenceClass uint32 = 0x474f5657

// releasedInstallation is an installation of the first release, which has yet to move to a schema of its own.
type releasedInstallation struct {
	schema                   string
	sharesRiver, sharesGoose bool // another application uses those tables too, or may
}

// findReleased looks in the target schema and then along the search path. It returns nil if there is none.
func findReleased(ctx context.Context, conn *pgx.Conn, target string) (*releasedInstallation, error) {
	var found releasedInstallation
	err := conn.QueryRow(ctx, `
		SELECT name FROM unnest($1::name || current_schemas(false)) WITH ORDINALITY AS path (name, place)
		WHERE (SELECT array_agg(tablename::text) FROM pg_tables WHERE schemaname = name) @> $2
			AND NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = name AND tablename = $3)
		ORDER BY place LIMIT 1`, target, releasedTables, markerTable).Scan(&found.schema)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return &found, found.findSharing(ctx, conn)
}

// findSharing errs toward "shared": tables left behind harm nobody, and tables taken from under an application break it.
func (r *releasedInstallation) findSharing(ctx context.Context, conn *pgx.Conn) error {
	return conn.QueryRow(ctx, r.qualify(`SELECT
		EXISTS (SELECT FROM pg_tables WHERE schemaname = $1 AND tablename <> ALL($2))
			OR EXISTS (SELECT FROM OLD.river_job WHERE kind <> 'deliver' OR queue !~ '^host_\d+$')
			OR EXISTS (SELECT FROM OLD.river_queue WHERE name !~ '^(host_\d+|default)$')
			OR EXISTS (SELECT FROM OLD.river_leader WHERE leader_id !~ '^w[0-9a-f]+$')
			OR EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend'
				AND application_name NOT LIKE 'govern%' AND query ~ 'river_(job|leader|queue|insert|control)')
			OR (SELECT min(created_at) FROM OLD.river_migration) < (SELECT min(created_at) FROM OLD.workspaces) - interval '1 minute',
		EXISTS (SELECT FROM OLD.goose_db_version WHERE version_id > 1)`),
		r.schema, slices.Concat(releasedTables, riverTables, []string{gooseTable}),
	).Scan(&r.sharesRiver, &r.sharesGoose)
}

// movingTables names the tables that a move takes out of the installation's schema.
func (r *releasedInstallation) movingTables() []string {
	tables := slices.Clone(releasedTables)
	if !r.sharesRiver {
		tables = append(tables, riverTables...)
	}
	if !r.sharesGoose {
		tables = append(tables, gooseTable)
	}
	return tables
}

// checkStopped fails while the release's processes are connected. They would not find their tables after the move.
func (r *releasedInstallation) checkStopped(ctx context.Context, conn *pgx.Conn) error {
	rows, _ := conn.Query(ctx, `
		SELECT DISTINCT CASE WHEN application_name LIKE 'govern %' THEN application_name ELSE 'the worker ' || application_name END
			|| coalesce(' at ' || host(client_addr), '')
		FROM pg_stat_activity
		WHERE datname = current_database() AND (application_name ~ '^govern (dev )?(api|worker)$'
			OR pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid = $1 AND objsubid = 2))
		ORDER BY 1`, releasedPresenceClass)
	running, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if len(running) > 0 {
		return fmt.Errorf("this upgrade moves the installation in the schema %q to a schema of its own, which its running processes "+
			"would not survive; nothing was changed. Stop every api and worker, and run `govern migrate` again. Still connected: %s",
			r.schema, strings.Join(running, ", "))
	}
	return err
}

// qualify puts the installation's schema in place of OLD.
func (r *releasedInstallation) qualify(sql string) string {
	return strings.ReplaceAll(sql, "OLD.", quote(r.schema)+".")
}
