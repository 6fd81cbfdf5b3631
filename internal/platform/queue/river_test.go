package queue_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver"

	"github.com/tonetify/govern/internal/platform/queue"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

// Govern reaches past what River promises to keep, in ways that would still compile after River changed them.
// When this fails, read River's changelog against the departures in docs/architecture.md, and then update the lists.
func TestRiverIsAsTheDeparturesAssume(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	query := func(sql string) []string {
		rows, _ := env.App.DB.Pgx.Query(t.Context(), sql)
		found, err := pgx.CollectRows(rows, pgx.RowTo[string])
		env.Must(err)
		return found
	}
	var endOfRun []string
	for field := range reflect.TypeFor[riverdriver.JobSetStateIfRunningManyParams]().Fields() {
		endOfRun = append(endOfRun, field.Name)
	}

	for _, assumed := range []struct {
		what      string
		got, want []string
	}{
		{
			"the driver splits each of these lists when it ends jobs' runs", endOfRun,
			[]string{"ID", "Attempt", "ErrData", "FinalizedAt", "MetadataDoMerge", "MetadataUpdates", "Now", "ScheduledAt", "Schema", "State"},
		},
		{
			"the statement that inserts a job fills every column that has no default",
			query(`SELECT attname::text FROM pg_attribute WHERE attrelid = 'river_job'::regclass AND attnum > 0 AND attnotnull AND NOT atthasdef ORDER BY 1`),
			[]string{"args", "kind"},
		},
		{
			"these are the indexes that are left after three are dropped, and the hot pool's plans can use no others",
			query(`SELECT indexname::text FROM pg_indexes WHERE schemaname = current_schema() AND tablename = 'river_job' ORDER BY 1`),
			[]string{"river_job_pkey", "river_job_prioritized_fetching_index", "river_job_state_and_finalized_at_index", "river_job_unique_idx"},
		},
		{
			"the move from the first release takes these tables along",
			query(`SELECT tablename::text FROM pg_tables WHERE schemaname = current_schema() AND tablename LIKE 'river%' ORDER BY 1`),
			[]string{"river_job", "river_leader", "river_migration", "river_notification", "river_queue"},
		},
	} {
		if !slices.Equal(assumed.got, assumed.want) {
			t.Errorf("%s: River has %v, and Govern assumes %v", assumed.what, assumed.got, assumed.want)
		}
	}
	if version := queue.Schema().Version; version != 8 {
		t.Errorf("River has %d migrations, and Govern has been checked against 8: a new one may need an index that was dropped", version)
	}
}
