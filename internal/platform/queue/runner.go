package queue

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"

	"github.com/tonetify/govern/internal/platform/postgres"
)

const (
	pollInterval = time.Second // the fallback for a lost notification
	faultDelay   = 2 * time.Second

	// For jobs that were cancelled or discarded. The driver deletes those that are done.
	finishedJobRetention = time.Minute

	// River stores a snooze within 250 ms. A job snoozed for up to 5 s stays in the state "available", so River sends no
	// notification when it is due. Work sets a timer to wake the queue, or the job would wait for the next poll.
	snoozeWriteDelay = 300 * time.Millisecond
	shortSnooze      = 5 * time.Second
)

// Job asks for one proposal to be looked at.
type Job struct {
	ID         int64
	ProposalID uuid.UUID
	HostID     int64
	First      bool // no worker has run it before
}

// Next says what becomes of a job after a run. The zero value ends it.
type Next struct {
	Again bool
	Delay time.Duration // a length of time, since the caller's clock and the queue's may differ
}

// Done ends a job.
func Done() Next { return Next{} }

// AgainIn runs a job again after a delay, or at once if the delay is not positive.
func AgainIn(delay time.Duration) Next { return Next{Again: true, Delay: max(0, delay)} }

// Options say how a Runner works jobs.
type Options struct {
	Name       string        // of this process, for people
	Slots      int           // jobs held at once for one host
	JobTimeout time.Duration // after which a job counts as stuck; Work is not cut short

	// Work runs a job once.
	// An error is a fault of Govern's own; the job then runs again shortly.
	Work func(context.Context, Job) (Next, error)
	// Expect is told of a proposal whose job has just been added, so that it can
	// start to read it. Another worker may get the job. It must not block.
	Expect func(ctx context.Context, proposalID uuid.UUID)
}

// Runner works the jobs of every host that has some.
type Runner struct {
	options  Options
	id       int32
	db       *postgres.DB
	log      *slog.Logger
	client   *river.Client[pgx.Tx]
	hosts    *hostQueues
	listener listener
	missing  map[string]time.Time // workers that hold jobs but no lock, and since when
}

// NewRunner returns a runner that has not started.
func (q *Queue) NewRunner(db *postgres.DB, log *slog.Logger, options Options) (*Runner, error) {
	r := &Runner{options: options, id: rand.Int32N(math.MaxInt32), db: db, log: log} //nolint:gosec // an id, not a secret
	r.hosts, r.listener = newHostQueues(r), make(listener, notificationBuffer)
	workers := river.NewWorkers()
	river.AddWorker(workers, &deliverWorker{runner: r, queue: q})
	var err error
	r.client, err = river.NewClient(driver{riverpgxv5.New(db.Hot.Pgx), db.Hot.Store, r.listener}, &river.Config{
		ID:                          workerID(r.id),
		Logger:                      slog.New(warningsOnly{log.Handler()}),
		Workers:                     workers,
		FetchCooldown:               river.FetchCooldownMin,
		FetchPollInterval:           pollInterval,
		JobTimeout:                  options.JobTimeout,
		RescueStuckJobsAfter:        2 * options.JobTimeout,
		CompletedJobRetentionPeriod: finishedJobRetention,
		CancelledJobRetentionPeriod: finishedJobRetention,
		DiscardedJobRetentionPeriod: finishedJobRetention,
		ReindexerSchedule:           river.NeverSchedule(), // the table is small, and vacuum recycles its index pages
		Test:                        river.TestConfig{Time: serverClock{db.Clock}},
		// A client with no queue cannot start, lead or add one. Nothing is ever put in this one.
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 1, FetchPollInterval: time.Hour}},
	})
	return r, err
}

// Run works jobs until ctx ends, and then until those that have begun are done.
func (r *Runner) Run(ctx context.Context) error {
	// The presence lock must be held until the last job ends, or other workers would
	// think this one dead and repeat its attempts.
	working, stop := context.WithCancel(context.WithoutCancel(ctx))
	var background sync.WaitGroup
	defer background.Wait()
	defer stop()
	background.Go(func() { r.listen(working) })
	present := make(chan struct{})
	background.Go(func() {
		r.db.StayPresent(working, r.log, r.id, r.options.Name, sync.OnceFunc(func() { close(present) }))
	})
	select {
	case <-present:
	case <-ctx.Done():
		return nil
	}

	if err := r.client.Start(working); err != nil {
		return fmt.Errorf("start the queue: %w", err)
	}
	r.hosts.run(ctx)
	stopCtx, cancel := context.WithTimeout(working, r.options.JobTimeout)
	defer cancel()
	if err := r.client.Stop(stopCtx); err != nil {
		return fmt.Errorf("stop the queue: %w", err)
	}
	return nil
}

func workerID(id int32) string { return fmt.Sprintf("w%x", id) }

type deliverWorker struct {
	river.WorkerDefaults[deliverArgs]
	runner *Runner
	queue  *Queue
}

func (w *deliverWorker) NextRetry(*river.Job[deliverArgs]) time.Time {
	return w.runner.db.Clock.ServerNow().Add(faultDelay)
}

// Timeout disables River's timeout for a job that is starting: each query and POST has its own
// deadline, and River's would cost a goroutine and two timers. River's rescuer also calls
// Timeout, and must get the real limit for an overdue job, or it would never rescue it.
func (w *deliverWorker) Timeout(job *river.Job[deliverArgs]) time.Duration {
	if limit := w.runner.options.JobTimeout; job.AttemptedAt != nil && w.runner.db.Clock.ServerNow().Sub(*job.AttemptedAt) > limit {
		return limit
	}
	return -1
}

func (w *deliverWorker) Work(ctx context.Context, job *river.Job[deliverArgs]) error {
	hostID, _ := hostOf(job.Queue)
	defer w.runner.hosts.working(hostID)()
	next, err := w.runner.options.Work(ctx, Job{ID: job.ID, ProposalID: job.Args.ProposalID, HostID: hostID, First: len(job.AttemptedBy) == 1})
	if err != nil || !next.Again {
		return err
	}
	// A snooze, unlike an error, never counts toward River discarding the job.
	if next.Delay <= shortSnooze {
		time.AfterFunc(max(next.Delay, snoozeWriteDelay), func() { w.runner.hosts.wake(w.queue, hostID) })
	}
	return river.JobSnooze(next.Delay)
}

// warningsOnly keeps River's routine reports out of the log.
type warningsOnly struct{ slog.Handler }

func (h warningsOnly) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && h.Handler.Enabled(ctx, level)
}
