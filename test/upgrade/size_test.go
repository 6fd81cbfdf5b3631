//go:build upgrade

package upgrade_test

import (
	"flag"
	"fmt"
	"testing"
)

var size = flag.Int("proposals", 0, "time an upgrade with this many more proposals")

// planCopies gives each copy an original, a UUIDv7 from the last year, and a job. One in ten is of the backlog.
const planCopies = `
	INSERT INTO copies
	SELECT CASE WHEN n % 10 = 0 THEN $2::uuid ELSE $3::uuid END, id, job, jsonb_build_object(
		'id', id, 'proposal_id', id, 'job_id', job, 'idempotency_key', id, 'host_ref', id, 'position', 0)
	FROM (
		SELECT n, nextval('river_job_id_seq') AS job,
			(lpad(to_hex((extract(epoch FROM now() - interval '1 year' * (1 - n::float / $1)) * 1000)::bigint), 12, '0')
				|| '70008' || left(md5(n::text), 15))::uuid AS id
		FROM generate_series(1, $1::int) n
	) spread`

// copyRows copies a table's rows whole, but for the columns that a JSON object names.
const copyRows = `
	WITH o AS MATERIALIZED (SELECT %[2]s AS original, t AS row FROM %[1]s t)
	INSERT INTO %[1]s SELECT copy.* FROM copies c JOIN o USING (original), jsonb_populate_record(o.row, %[3]s) copy`

// TestTimeALargeUpgrade logs how long the migration takes. It copies rows, since the API would need many minutes to make them.
func TestTimeALargeUpgrade(t *testing.T) {
	if *size == 0 {
		t.Skip("give it a size: make test-upgrade RUN=Large PROPOSALS=1000000")
	}
	for _, release := range releases {
		for _, shared := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s shared=%t", release, shared), func(t *testing.T) {
				h := fill(t, release, layout{})
				h.clone(*size)
				if shared {
					awaitMoreWork(t, startNeighbour(t, h.url))
				}
				h.upgrade(h.readTraces)
				if got, want := h.count("govern.proposals"), *size+len(h.proposals); got != want {
					t.Errorf("%d proposals are stored, want %d", got, want)
				}
				if got, want := h.count("govern.river_job"), *size/10+len(h.backlog); got < want {
					t.Errorf("%d jobs wait, want %d", got, want)
				}
			})
		}
	}
}

// clone adds n proposals: most of them executed under a permit, with all their facts and receipts.
func (h *history) clone(n int) {
	h.t.Helper()
	h.exec("CREATE UNLOGGED TABLE copies (original uuid, id uuid, job bigint, changes jsonb)")
	h.exec(planCopies, n, h.backlog[len(h.backlog)-1].id, h.executed.id)
	h.exec(fmt.Sprintf(copyRows, "proposals", "id", "c.changes"))
	for _, table := range []string{"proposal_states", "events", "attempts"} {
		h.exec(fmt.Sprintf(copyRows, table, "proposal_id", "c.changes"))
	}
	h.exec(fmt.Sprintf(copyRows, "permits", "proposal_id", "c.changes || jsonb_build_object('id', gen_random_uuid())"))
	h.exec(fmt.Sprintf(copyRows, "river_job", "(args->>'id')::uuid", "jsonb_build_object('id', c.job, 'args', jsonb_build_object('id', c.id))"))
	h.exec("DROP TABLE copies")
	h.exec("VACUUM ANALYZE")
	h.asSuperuser("CHECKPOINT")
}
