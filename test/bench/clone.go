package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
)

// planCopies gives each copy an original, a UUIDv7 from an even spread over a
// period that ends now, and a name for its key and host_ref.
const planCopies = `
	INSERT INTO copies
	SELECT ($1::uuid[])[1 + n % cardinality($1::uuid[])],
		(lpad(to_hex((extract(epoch FROM at) * 1000)::bigint), 12, '0') || '7' || left(name, 3) || '8' || right(name, 15))::uuid,
		n, at, name
	FROM (
		SELECT n, now() - $3::interval * (1 - n::float / $2) AS at, md5(random()::text) AS name
		FROM generate_series(1, $2::int) n
	) spread`

// overrides maps a column to its value in a copy, as SQL over the original's
// row o and the plan's row c.
type overrides map[string]string

// clone stores n copies of real proposals, with their facts and attempts, far
// faster than the API could. A copy has its own id, time, key, tenant and
// host_ref, and the rest of its original's columns, whatever the schema adds;
// its stored body still names the original. The worker sees all the copies at
// the same moment, just before clone returns.
func (r *rig) clone(ctx context.Context, originals []proposal, n int, period time.Duration, extra overrides) error {
	ids := make([]string, len(originals))
	for i, p := range originals {
		ids[i] = p.ID
	}
	const create = "CREATE UNLOGGED TABLE copies (original uuid, id uuid, n int, at timestamptz, name text)"
	if _, err := r.db.Exec(ctx, create); err != nil {
		return err
	}
	if _, err := r.db.Exec(ctx, planCopies, ids, n, period); err != nil {
		return err
	}

	values := overrides{
		"id":              "c.id",
		"proposal_id":     "c.id",
		"host_tenant":     "'tenant-' || c.n % 997",
		"idempotency_key": "c.name",
		"host_ref":        "'ref-' || c.name",
		"recorded_at":     "c.at",
		"started_at":      "c.at",
		"position":        "0", // before every real event in the feed
	}
	maps.Copy(values, extra)
	group, copying := errgroup.WithContext(ctx)
	group.Go(func() error { return r.copyRows(copying, "proposals", "id", values) })
	group.Go(func() error { return r.copyRows(copying, "events", "proposal_id", values) })
	group.Go(func() error { return r.copyRows(copying, "attempts", "proposal_id", values) })
	if err := group.Wait(); err != nil {
		return err
	}
	if err := r.copyRows(ctx, "proposal_states", "proposal_id", values); err != nil {
		return err
	}
	_, err := r.db.Exec(ctx, "DROP TABLE copies")
	return err
}

func (r *rig) copyRows(ctx context.Context, table, idColumn string, values overrides) error {
	var columns []string
	const list = "SELECT array_agg(attname::text ORDER BY attnum) FROM pg_attribute WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped"
	if err := r.db.QueryRow(ctx, list, table).Scan(&columns); err != nil {
		return err
	}
	for i, column := range columns {
		columns[i] = cmp.Or(values[column], "o."+column)
	}
	// Reading the originals first keeps the plan's order, which is the indexes' own.
	_, err := r.db.Exec(ctx, fmt.Sprintf(`
		WITH o AS MATERIALIZED (SELECT * FROM %[1]s WHERE %[2]s = ANY (ARRAY(SELECT DISTINCT original FROM copies)))
		INSERT INTO %[1]s SELECT %[3]s FROM copies c JOIN o ON o.%[2]s = c.original`,
		table, idColumn, strings.Join(columns, ", ")))
	if err != nil {
		return fmt.Errorf("copy %s: %w", table, err)
	}
	return nil
}
