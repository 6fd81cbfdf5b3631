package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"
)

// The form of the jobs that Write adds to River's table. Their only argument is the proposal's id.
const (
	JobKind     = "deliver"
	QueuePrefix = "host_" // and the host's id
	JobChannel  = "river_insert"

	maxJobFaults = 25 // before River discards a job, and the sweep replaces it
)

// DeleteJobs removes jobs that have nothing more to do.
func (s Store) DeleteJobs(ctx context.Context, ids []int64) error { return s.q.DeleteJobs(ctx, ids) }

// RunningJobsExcept returns the deliveries under way at any worker but the named ones, by worker.
func (s Store) RunningJobsExcept(ctx context.Context, workers []string) (map[string][]JobRef, error) {
	rows, err := s.q.RunningJobsExcept(ctx, workers)
	byWorker := map[string][]JobRef{}
	for _, row := range rows {
		byWorker[row.Worker] = append(byWorker[row.Worker], JobRef{row.ProposalID, row.JobID})
	}
	return byWorker, err
}

// QueuesWithWork names the queues that have a job available. It hops from queue
// to queue along River's index, so a long backlog costs no more than a short one.
func (s Store) QueuesWithWork(ctx context.Context) ([]string, error) {
	rows, _ := s.conn.Query(ctx, `
		WITH RECURSIVE hop (queue) AS (
			SELECT ''::text
			UNION ALL
			SELECT (SELECT j.queue FROM river_job j WHERE j.state = 'available' AND j.queue > hop.queue ORDER BY j.queue LIMIT 1)
			FROM hop WHERE hop.queue IS NOT NULL)
		SELECT queue FROM hop WHERE queue <> ''`)
	return pgx.CollectRows(rows, pgx.RowTo[string])
}
