package queue

import (
	"context"
	"slices"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/tonetify/govern/internal/platform/postgres"
)

// maxJobsPerUpdate bounds the statement with which River snoozes and retries jobs. That statement
// joins the jobs to themselves, which takes quadratic time under the hot pool's planner settings.
const maxJobsPerUpdate = 64

// driver wraps River's pgx driver, and replaces two things: its listener, and how it stores the result of a job.
type driver struct {
	*riverpgxv5.Driver
	store    postgres.Store
	listener listener
}

func (d driver) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener { return d.listener }

func (d driver) GetExecutor() riverdriver.Executor { return executor{d.Driver.GetExecutor(), d.store} }

type executor struct {
	riverdriver.Executor
	store postgres.Store
}

// JobSetStateIfRunningMany deletes completed jobs at once, where River would update them
// and delete them later. The attempts table already has their history. If this fails
// part-way, River repeats the whole call, which is safe because it changes no job twice.
func (e executor) JobSetStateIfRunningMany(ctx context.Context, all *riverdriver.JobSetStateIfRunningManyParams) (kept []*rivertype.JobRow, _ error) {
	var done []int64
	var others []int
	for i, state := range all.State {
		if state == rivertype.JobStateCompleted {
			done = append(done, all.ID[i])
		} else {
			others = append(others, i)
		}
	}
	if done != nil {
		if err := e.store.DeleteJobs(ctx, done); err != nil {
			return nil, err
		}
	}
	for indexes := range slices.Chunk(others, maxJobsPerUpdate) {
		some := *all
		some.ID, some.Attempt, some.ErrData = pick(all.ID, indexes), pick(all.Attempt, indexes), pick(all.ErrData, indexes)
		some.FinalizedAt, some.ScheduledAt, some.State = pick(all.FinalizedAt, indexes), pick(all.ScheduledAt, indexes), pick(all.State, indexes)
		some.MetadataDoMerge, some.MetadataUpdates = pick(all.MetadataDoMerge, indexes), pick(all.MetadataUpdates, indexes)
		jobs, err := e.Executor.JobSetStateIfRunningMany(ctx, &some)
		if err != nil {
			return nil, err
		}
		kept = append(kept, jobs...)
	}
	return kept, nil
}

func pick[T any](values []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for i, index := range indexes {
		picked[i] = values[index]
	}
	return picked
}
