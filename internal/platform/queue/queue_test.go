package queue_test

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/queue"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

var quiet = slog.New(slog.DiscardHandler)

func newQueue(env *governtest.Env) *queue.Queue {
	env.T.Helper()
	q := queue.New(env.App.DB, quiet)
	env.T.Cleanup(q.Flush)
	return q
}

func startRunner(env *governtest.Env, options queue.Options) *queue.Runner {
	env.T.Helper()
	options.Slots, options.JobTimeout = max(options.Slots, 10), time.Hour
	if options.Expect == nil {
		options.Expect = func(context.Context, uuid.UUID) {}
	}
	runner, err := newQueue(env).NewRunner(env.App.DB, quiet, options)
	env.Must(err)
	env.Go(runner.Run)
	return runner
}

type anyDelivery struct{}

func (anyDelivery) Kind() string { return "deliver" }

// Jobs are inserted and announced with SQL of Govern's own, so an upgrade of River could break either unseen.
func TestJobsReachAStockRiverThatNeverPolls(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	host.Propose()

	var worked atomic.Int64
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[anyDelivery]) error {
		worked.Add(1)
		return nil
	}))
	stock, err := river.NewClient(riverpgxv5.New(env.App.DB.Hot.Pgx), &river.Config{
		Workers: workers, Logger: quiet, FetchPollInterval: time.Hour, Queues: map[string]river.QueueConfig{"host_1": {MaxWorkers: 10}},
	})
	env.Must(err)
	env.Must(stock.Start(t.Context()))
	t.Cleanup(func() { <-stock.Stopped() })
	waitFor := func(jobs int64, which string) {
		t.Helper()
		governtest.Eventually(t, which, func() bool { return worked.Load() == jobs })
	}
	waitFor(1, "the job that River finds when it starts")

	host.Propose()
	waitFor(2, "a new proposal's job")

	env.Exec(`INSERT INTO river_job (kind, queue, max_attempts, args) VALUES ('deliver', 'host_1', 1, '{}')`)
	newQueue(env).Wake(1)
	waitFor(3, "a job that only Wake has announced")
}

func TestJobRunsUntilItIsDone(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	id := uuid.MustParse(env.Host("shop", nil).Propose())
	// River discards a job that has used up its attempts, and only the fault may count as one.
	env.Exec(`UPDATE river_job SET max_attempts = 2`)

	var runs atomic.Int64
	startRunner(env, queue.Options{Work: func(_ context.Context, job queue.Job) (queue.Next, error) {
		if job.ProposalID != id || job.HostID != 1 {
			t.Errorf("got the job %+v", job)
		}
		run := runs.Add(1)
		if job.First != (run == 1) {
			t.Errorf("First is %t on run %d", job.First, run)
		}
		switch run {
		case 1, 2:
			return queue.AgainIn(0), nil
		case 3:
			return queue.Done(), errors.New("a fault")
		}
		return queue.Done(), nil
	}})
	governtest.Eventually(t, "the job to end", func() bool { return env.Count(`SELECT count(*) FROM river_job`) == 0 })
	if runs.Load() != 4 {
		t.Errorf("the job ran %d times, want 4", runs.Load())
	}
}

func TestOnlyADeadWorkersJobsAreOrphans(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	orphan := host.Propose()
	env.Exec(`UPDATE river_job SET state = 'running', attempted_at = now(), attempted_by = '{dead}'`)
	host.Propose()
	runner := startRunner(env, queue.Options{Work: func(context.Context, queue.Job) (queue.Next, error) {
		<-t.Context().Done()
		return queue.Done(), nil
	}})
	governtest.Eventually(t, "the live job", func() bool { return env.Count(`SELECT count(*) FROM river_job WHERE state = 'running'`) == 2 })

	var orphans []postgres.JobRef
	governtest.Eventually(t, "an orphan", func() bool {
		var err error
		orphans, err = runner.Orphans(t.Context())
		env.Must(err)
		return len(orphans) > 0
	})
	if len(orphans) != 1 || orphans[0].ProposalID.String() != orphan {
		t.Errorf("the orphans are %v, want only %s", orphans, orphan)
	}
}

func TestLoneJobIsExpected(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	var expected sync.Map
	startRunner(env, queue.Options{
		Expect: func(_ context.Context, id uuid.UUID) { expected.Store(id.String(), true) },
		Work:   func(context.Context, queue.Job) (queue.Next, error) { return queue.Done(), nil },
	})
	var ids []string // the first ones may come before the runner listens
	governtest.Eventually(t, "a proposal to be expected", func() bool {
		ids = append(ids, host.Propose())
		return slices.ContainsFunc(ids, func(id string) bool {
			_, heard := expected.Load(id)
			return heard
		})
	})
}

// River would pass over a job for good if it were told that the job has no timeout.
func TestRiverRescuesAnOverdueJob(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil).Propose()
	env.Exec(`UPDATE river_job SET state = 'running', attempted_at = now() - interval '3 hours', attempted_by = '{dead}'`)
	startRunner(env, queue.Options{Work: func(context.Context, queue.Job) (queue.Next, error) { return queue.Done(), nil }})
	governtest.Eventually(t, "the rescue", func() bool { return env.Count(`SELECT count(*) FROM river_job WHERE state = 'running'`) == 0 })
}
