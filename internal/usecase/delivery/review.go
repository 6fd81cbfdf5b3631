package delivery

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/outage"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/queue"
)

const (
	// reviewInterval is a little under two ticks, so that a lone worker reviews a host once a second.
	reviewInterval = 2*tick - 50*time.Millisecond
	// A host that holds nothing is reviewed only so that old failures are forgotten.
	quietReviewInterval = time.Minute

	// The most that one review reads, however large the backlog. If there are more routes, it starts at a random one.
	routesPerReview  = 1000
	retriesPerReview = 200
	newestPerReview  = 100
)

// reviewHosts reviews each failing host that is due for it. A review is claimed
// in the database, so adding workers adds no probes.
func (w *Worker) reviewHosts(ctx context.Context) error {
	hostIDs, err := w.DB.Hot.ClaimReviews(ctx, reviewInterval, quietReviewInterval)
	if err != nil {
		return err
	}
	return forHosts(hostIDs, func(hostID int64) error {
		if err := w.review(ctx, hostID); err != nil {
			return fmt.Errorf("host %d: %w", hostID, err)
		}
		return nil
	})
}

// review sends a host's probes, and starts to resume the deliveries whose routes have recovered.
func (w *Worker) review(ctx context.Context, hostID int64) error {
	routes, err := w.heldRoutes(ctx, hostID)
	if err != nil {
		return err
	}
	newest, err := w.DB.Hot.NewestHeld(ctx, hostID, newestPerReview)
	if err != nil {
		return err
	}
	retries, err := w.DB.Hot.Retries(ctx, hostID, time.Time{}, uuid.Nil, retriesPerReview)
	if err != nil {
		return err
	}

	now := w.DB.Clock.Now()
	var waiting, candidates []outage.Candidate
	for _, held := range slices.Concat(routes, newest) {
		waiting, candidates = append(waiting, held.Candidate), append(candidates, held.Candidate)
	}
	for _, retry := range retries {
		if waiting = append(waiting, retry.Candidate); retry.MayProbe(now) {
			candidates = append(candidates, retry.Candidate)
		}
	}
	var probes []outage.Candidate
	var recoveries outage.Recoveries
	err = w.updateOutage(ctx, hostID, func(host *outage.Host) {
		host.Advance(now, w.jobTimeout())
		if len(routes) < routesPerReview && len(retries) < retriesPerReview {
			host.Forget(waiting, now)
		}
		probes, recoveries = host.ChooseProbes(candidates, now), host.Recoveries
	})
	if err != nil {
		return err
	}
	if len(recoveries) > 0 || len(w.freeRoutes(hostID, routes)) > 0 {
		w.startResuming(hostID, recoveries)
	}
	return w.startProbes(ctx, hostID, probes)
}

func (w *Worker) heldRoutes(ctx context.Context, hostID int64) ([]postgres.Held, error) {
	return w.DB.Hot.HeldRoutes(ctx, hostID, int64(rand.Uint64()), routesPerReview) //nolint:gosec // any start will do
}

// startProbes gives each probe a job, which any worker may run.
func (w *Worker) startProbes(ctx context.Context, hostID int64, probes []outage.Candidate) error {
	if len(probes) == 0 {
		return nil
	}
	var ids []uuid.UUID
	var held, retrying []postgres.JobRef
	for _, probe := range probes {
		ids = append(ids, probe.ProposalID)
		if probe.Held {
			held = append(held, jobOf(probe))
		} else {
			retrying = append(retrying, jobOf(probe))
		}
	}
	if err := w.DB.Hot.SetProbes(ctx, hostID, ids); err != nil {
		return err
	}
	if _, err := w.giveNewJobs(ctx, held, (*govern.Record).ReplaceJob); err != nil {
		return err
	}
	_, err := w.giveNewJobs(ctx, retrying, (*govern.Record).Hasten)
	return err
}

// areProbes reports for each job whether a review chose its proposal as a probe.
func (w *Worker) areProbes(ctx context.Context, jobs []queue.Job) ([]bool, error) {
	hostIDs := make([]int64, len(jobs))
	for i, job := range jobs {
		hostIDs[i] = job.HostID
	}
	probes, err := w.DB.Hot.Probes(ctx, hostIDs)
	chosen := make([]bool, len(jobs))
	for i, job := range jobs {
		chosen[i] = job.First && slices.Contains(probes, job.ProposalID)
	}
	return chosen, err
}

func jobOf(c outage.Candidate) postgres.JobRef {
	return postgres.JobRef{ProposalID: c.ProposalID, JobID: c.JobID}
}
