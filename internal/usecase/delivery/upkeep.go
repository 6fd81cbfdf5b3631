package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/usecase/ledger"
)

const (
	bulkSize = 500 // proposals in one transaction of upkeep

	sweepInterval  = 2 * time.Second
	recordingGrace = 5 * time.Second
	sweepSize      = 2000
)

// keepDeadlines applies every deadline that has passed: expiry, the end of a retry window, a lapsed permit or
// an overdue discrepancy. Deadlines are a column, not jobs, and workers skip locked rows, so none need lead.
func (w *Worker) keepDeadlines(ctx context.Context) error {
	for {
		if advanced, err := w.Ledger.AdvanceDue(ctx, bulkSize); err != nil || advanced < bulkSize {
			return err
		}
	}
}

// rescueOrphans repeats the attempts of workers that have died.
func (w *Worker) rescueOrphans(ctx context.Context) error {
	orphans, err := w.runner.Orphans(ctx)
	if err != nil {
		return err
	}
	_, err = w.makeDue(ctx, "worker_died", orphans, (*govern.Record).ReplaceJob)
	return err
}

// sweep checks the next part of the backlog for deliveries whose job was lost,
// cancelled or discarded, and gives them new jobs.
func (w *Worker) sweep(ctx context.Context) error {
	// While the database was away no worker could record its attempts, so their jobs only look stuck. They get time to.
	began := time.Now()
	if began.Sub(w.sweptAt) > 2*sweepInterval {
		w.steadySince = began
	}
	var stuckBefore time.Time
	if began.Sub(w.steadySince) > recordingGrace {
		stuckBefore = w.DB.Clock.ServerNow().Add(-w.jobTimeout())
	}
	for {
		lost, next, err := w.DB.Hot.SweepBacklog(ctx, w.sweepAt, stuckBefore, sweepSize)
		if err != nil {
			return err
		}
		w.sweepAt, w.sweptAt = next, began
		// Lost jobs tend to come in bulk, so after finding some, continue without waiting for the next sweep.
		_, err = w.makeDue(ctx, "job_lost", lost, (*govern.Record).ReplaceJob)
		if err != nil || len(lost) == 0 || next == (postgres.SweepCursor{}) {
			return err
		}
	}
}

// replacement is a method of govern.Record that makes a delivery due under a new job, and reports whether it did.
type replacement func(r *govern.Record, jobID int64, now time.Time) bool

// makeDue gives deliveries new jobs, and counts and logs those that got one.
func (w *Worker) makeDue(ctx context.Context, reason string, jobs []postgres.JobRef, replace replacement) (int, error) {
	replaced, err := w.giveNewJobs(ctx, jobs, replace)
	if replaced > 0 {
		w.Metrics.JobsReplaced.WithLabelValues(reason).Add(float64(replaced))
		w.Log.InfoContext(ctx, "made deliveries due", "reason", reason, "count", replaced)
	}
	return replaced, err
}

// giveNewJobs applies replace to each delivery, and counts those replaced. It
// skips locked ones, which the next round will find.
func (w *Worker) giveNewJobs(ctx context.Context, jobs []postgres.JobRef, replace replacement) (total int, _ error) {
	for chunk := range slices.Chunk(jobs, bulkSize) {
		replaced := 0
		updates := make([]ledger.Update, len(chunk))
		for i, job := range chunk {
			updates[i] = ledger.Update{ID: job.ProposalID, Reach: govern.Everywhere, Decide: func(r *govern.Record, now time.Time) error {
				if replace(r, job.JobID, now) {
					replaced++
				}
				return nil
			}}
		}
		if _, err := w.Ledger.ApplyAll(ctx, updates); err != nil {
			return total, err
		}
		total += replaced
	}
	return total, nil
}
