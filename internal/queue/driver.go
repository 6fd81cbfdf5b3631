package queue

import (
	"context"

	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

// finishAtOnce bounds the statement with which River finishes jobs. It joins
// them to themselves, which on the hot pool's plans takes quadratic time.
const finishAtOnce = 64

// driver is River's own, but for its listener and that one statement.
type driver struct {
	*riverpgxv5.Driver
	listener listener
}

func (d driver) GetListener(*riverdriver.GetListenenerParams) riverdriver.Listener { return d.listener }

func (d driver) GetExecutor() riverdriver.Executor { return executor{d.Driver.GetExecutor()} }

type executor struct{ riverdriver.Executor }

// JobSetStateIfRunningMany may fail part-way. River then repeats all of it, which changes no finished job.
func (e executor) JobSetStateIfRunningMany(ctx context.Context, all *riverdriver.JobSetStateIfRunningManyParams) ([]*rivertype.JobRow, error) {
	jobs := make([]*rivertype.JobRow, 0, len(all.ID))
	for from := 0; from < len(all.ID); from += finishAtOnce {
		to, some := min(from+finishAtOnce, len(all.ID)), *all
		some.ID, some.Attempt, some.ErrData = all.ID[from:to], all.Attempt[from:to], all.ErrData[from:to]
		some.FinalizedAt, some.ScheduledAt, some.State = all.FinalizedAt[from:to], all.ScheduledAt[from:to], all.State[from:to]
		some.MetadataDoMerge, some.MetadataUpdates = all.MetadataDoMerge[from:to], all.MetadataUpdates[from:to]
		finished, err := e.Executor.JobSetStateIfRunningMany(ctx, &some)
		if err != nil {
			return nil, err
		}
		jobs = append(jobs, finished...)
	}
	return jobs, nil
}
