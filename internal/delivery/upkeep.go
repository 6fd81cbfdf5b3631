package delivery

import (
	"context"
	"slices"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/ledger"
	"github.com/tonetify/govern/internal/postgres"
)

const (
	bulkSize = 500 // proposals in one transaction of upkeep

	sweepInterval = 2 * time.Second
	sweepSize     = 2000
)

// keepDeadlines applies expiry, giving up, lapsed permits and overdue
// discrepancies. Deadlines are columns, not jobs, so they need no leader.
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
	return w.replaceJobs(ctx, "worker_died", orphans)
}

// sweep walks the backlog, a stretch at a time, for deliveries whose job was lost, cancelled or discarded.
func (w *Worker) sweep(ctx context.Context) error {
	for {
		lost, next, err := w.DB.Hot.SweepBacklog(ctx, w.sweepAt, w.DB.Clock.ServerNow().Add(-w.jobTimeout()), sweepSize)
		if err != nil {
			return err
		}
		w.sweepAt = next
		// Where some are lost there may be many, so it goes straight on.
		if err := w.replaceJobs(ctx, "job_lost", lost); err != nil || len(lost) == 0 || next == (postgres.SweepCursor{}) {
			return err
		}
	}
}

// replaceJobs makes deliveries due now under new jobs. One that is locked is left for the next round.
func (w *Worker) replaceJobs(ctx context.Context, reason string, jobs []postgres.JobRef) error {
	for chunk := range slices.Chunk(jobs, bulkSize) {
		replaced := 0
		updates := make([]ledger.Update, len(chunk))
		for i, job := range chunk {
			updates[i] = ledger.Update{ID: job.ProposalID, Reach: govern.Everywhere, Decide: func(r *govern.Record, now time.Time) error {
				if r.ReplaceJob(job.JobID, now) {
					replaced++
				}
				return nil
			}}
		}
		if _, err := w.Ledger.ApplyAll(ctx, updates); err != nil {
			return err
		}
		if replaced > 0 {
			w.Metrics.JobsReplaced.WithLabelValues(reason).Add(float64(replaced))
			w.Log.InfoContext(ctx, "made deliveries due", "reason", reason, "count", replaced)
		}
	}
	return nil
}
