package delivery

import (
	"context"
	"errors"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/outage"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// startResuming makes a host's deliveries due again after a recovery. It works in the
// background, because a large backlog takes seconds and must not delay probes. If it is
// already running for the host it does nothing, and a later review calls it again.
func (w *Worker) startResuming(hostID int64, recoveries outage.Recoveries) {
	if _, underWay := w.resumingHosts.LoadOrStore(hostID, true); underWay {
		return
	}
	w.resuming.Go(func() {
		defer w.resumingHosts.Delete(hostID)
		if w.resumeSlots.Acquire(w.stopping, 1) != nil {
			return
		}
		defer w.resumeSlots.Release(1)
		w.runTask(w.stopping, "resume deliveries", func(ctx context.Context) error {
			return errors.Join(w.wakeRetries(ctx, hostID, recoveries), w.releaseHeld(ctx, hostID))
		})
	})
}

// wakeRetries cuts short the retry delays of proposals that failed in a scope which has since recovered.
func (w *Worker) wakeRetries(ctx context.Context, hostID int64, recoveries outage.Recoveries) error {
	if len(recoveries) == 0 {
		return nil
	}
	for after := uuid.Nil; ; {
		retries, err := w.DB.Hot.Retries(ctx, hostID, recoveries.Reach(), after, bulkSize)
		if err != nil {
			return err
		}
		var jobs []postgres.JobRef
		for _, retry := range retries {
			if after = retry.ProposalID; recoveries.Wake(retry, w.DB.Clock.Now()) {
				jobs = append(jobs, jobOf(retry.Candidate))
			}
		}
		if _, err := w.makeDue(ctx, "host_recovered", jobs, (*govern.Record).Hasten); err != nil {
			return err
		}
		if len(retries) < bulkSize {
			return w.updateOutage(ctx, hostID, func(host *outage.Host) { host.Recoveries.MarkApplied(recoveries) })
		}
	}
}

// releaseHeld gives new jobs to the held deliveries on routes that are free. It takes some
// from every route at each step and then looks again, so it stops soon if the host fails again.
func (w *Worker) releaseHeld(ctx context.Context, hostID int64) error {
	for {
		routes, err := w.heldRoutes(ctx, hostID)
		free := w.freeRoutes(hostID, routes)
		if err != nil || len(free) == 0 {
			return err
		}
		jobs, err := w.DB.Hot.HeldOnRoutes(ctx, hostID, free, max(1, bulkSize/len(free)))
		if err != nil {
			return err
		}
		if released, err := w.makeDue(ctx, "host_recovered", jobs, (*govern.Record).ReplaceJob); err != nil || released == 0 {
			return err
		}
	}
}

// freeRoutes returns the keys of the routes that nothing holds any more.
func (w *Worker) freeRoutes(hostID int64, routes []postgres.Held) (keys []int64) {
	gate := w.gates.of(hostID)
	for _, held := range routes {
		if !gate.holds(held.Route) && !gate.turns.blocked(held.Route) {
			keys = append(keys, held.RouteKey)
		}
	}
	return keys
}
