package queue_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/platform/queue"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

// The driver deletes some jobs and snoozes the rest 64 at a time, and each must get its own outcome.
func TestManyJobsFinishAtOnce(t *testing.T) {
	t.Parallel()
	const jobs = 210
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil).Propose()
	env.Exec(`INSERT INTO river_job (kind, queue, max_attempts, args)
		SELECT kind, queue, max_attempts, args FROM river_job, generate_series(2, $1::int)`, jobs)

	var begun atomic.Int64
	allBegun, finish := context.WithCancel(t.Context())
	defer finish()
	startRunner(env, queue.Options{Slots: jobs, Work: func(_ context.Context, job queue.Job) (queue.Next, error) {
		if begun.Add(1) == jobs {
			finish()
		}
		<-allBegun.Done()
		if job.ID%3 == 0 {
			return queue.Done(), nil
		}
		return queue.AgainIn(time.Duration(job.ID) * time.Hour), nil
	}})
	governtest.Eventually(t, "each job to be deleted, or snoozed for its own time", func() bool {
		const snoozed = `id % 3 <> 0 AND state = 'scheduled' AND round(extract(epoch FROM scheduled_at - now()) / 3600) = id`
		return env.Count(`SELECT count(*) FROM river_job WHERE NOT (`+snoozed+`)`) == 0
	})
	if left := env.Count(`SELECT count(*) FROM river_job`); left != jobs*2/3 {
		t.Errorf("%d jobs are left, want %d", left, jobs*2/3)
	}
	if begun.Load() != jobs {
		t.Errorf("%d jobs ran, want %d", begun.Load(), jobs)
	}
}
