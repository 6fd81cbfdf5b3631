package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

const (
	// If a table's statistics show fewer rows than this, the planner finds all its
	// indexes equally good, and may scan the whole of the wrong one.
	nearlyEmptyRows = 8
	// After this many changes to the table, such a scan is slow enough to matter.
	changesBeforeAnalyze = 2000
)

var growingTables = []string{"river_job", "proposals", "proposal_states", "events", "attempts", "permits", "discrepancies"}

// RefreshStatistics analyses busy tables that were almost empty when last analysed, as River's is after any quiet
// period. Every session then plans its statements again. Autovacuum would do the same, but up to a minute later.
func (d *DB) RefreshStatistics(ctx context.Context) error {
	rows, _ := d.conn.Query(ctx, `
		SELECT oid::regclass::text FROM pg_class
		WHERE oid = ANY($1::text[]::regclass[]) AND reltuples >= 0 AND reltuples < $2 AND pg_stat_get_mod_since_analyze(oid) > $3`,
		growingTables, nearlyEmptyRows, changesBeforeAnalyze)
	stale, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, table := range stale {
		if _, err := d.conn.Exec(ctx, "ANALYZE (SKIP_LOCKED) "+table); err != nil {
			return fmt.Errorf("analyse %s: %w", table, err)
		}
	}
	return err
}
