package postgres

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

const (
	// In a table that it takes to have fewer rows than this, the planner finds
	// all indexes equally good, and may choose to read the whole of one.
	fewRows = 8
	// After this many changes, such a plan begins to hurt.
	manyChanges = 2000
)

var growingTables = []string{"river_job", "proposals", "proposal_states", "events", "attempts", "permits", "discrepancies"}

// RefreshStatistics analyses the busy tables that were all but empty when last
// counted, as River's is after any lull. Every session then plans afresh.
// Autovacuum would do the same, but up to a minute later.
func (d *DB) RefreshStatistics(ctx context.Context) error {
	rows, _ := d.conn.Query(ctx, `
		SELECT oid::regclass::text FROM pg_class
		WHERE oid = ANY($1::text[]::regclass[]) AND reltuples >= 0 AND reltuples < $2 AND pg_stat_get_mod_since_analyze(oid) > $3`,
		growingTables, fewRows, manyChanges)
	misjudged, err := pgx.CollectRows(rows, pgx.RowTo[string])
	for _, table := range misjudged {
		if _, err := d.conn.Exec(ctx, "ANALYZE (SKIP_LOCKED) "+table); err != nil {
			return fmt.Errorf("analyse %s: %w", table, err)
		}
	}
	return err
}
