package queue

import (
	"context"
	"slices"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/tonetify/govern/internal/platform/postgres"
)

// settleAtOnce bounds the statement with which River snoozes and retries jobs. It
// joins them to themselves, which on the hot pool's plans takes quadratic time.
const settleAtOnce = 64

// driver is River's own, but for its listener and the way that it ends a job's run.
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

// JobSetStateIfRunningMany deletes the jobs that are done, which River would rewrite and delete later: they tell
// nothing that the attempts do not. It may fail part-way. River then repeats all of it, which changes no job twice.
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
	for places := range slices.Chunk(others, settleAtOnce) {
		some := *all
		some.ID, some.Attempt, some.ErrData = pick(all.ID, places), pick(all.Attempt, places), pick(all.ErrData, places)
		some.FinalizedAt, some.ScheduledAt, some.State = pick(all.FinalizedAt, places), pick(all.ScheduledAt, places), pick(all.State, places)
		some.MetadataDoMerge, some.MetadataUpdates = pick(all.MetadataDoMerge, places), pick(all.MetadataUpdates, places)
		jobs, err := e.Executor.JobSetStateIfRunningMany(ctx, &some)
		if err != nil {
			return nil, err
		}
		kept = append(kept, jobs...)
	}
	return kept, nil
}

func pick[T any](values []T, places []int) []T {
	picked := make([]T, len(places))
	for i, place := range places {
		picked[i] = values[place]
	}
	return picked
}
