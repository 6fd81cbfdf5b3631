package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
)

// watchHosts shares outages between the workers, and probes the hosts that are
// down. Their jobs stay in the queue meanwhile, untouched.
func (w *Worker) watchHosts(ctx context.Context) error {
	for hostID, gate := range w.gates.all() {
		if err := w.shareOutage(ctx, hostID, gate); err != nil {
			return err
		}
	}
	troubled, err := w.DB.TroubledHosts(ctx)
	if err != nil {
		return err
	}
	down := map[int64]bool{}
	for _, host := range troubled {
		if host.Down {
			down[host.HostID] = true
			w.gates.of(host.HostID)
		}
	}
	now := time.Now()
	for hostID, gate := range w.gates.all() {
		gate.learn(down[hostID], now)
	}
	if len(down) == 0 {
		return nil
	}
	claimed, err := w.DB.ClaimProbes(ctx, now, now.Add(probeInterval))
	for _, hostID := range claimed {
		// Side by side, so that one which hangs does not hide the host's return.
		w.probes.Go(func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), w.jobTimeout())
			defer cancel()
			if err := w.probe(ctx, hostID); err != nil {
				w.Log.WarnContext(ctx, "could not probe a host", "host_id", hostID, "error", err)
			}
		})
	}
	return err
}

// shareOutage tells the other workers what this one has found. What it cannot store is kept for the next round.
func (w *Worker) shareOutage(ctx context.Context, hostID int64, gate *gate) error {
	if since, due := gate.takeSuspicion(time.Now()); due {
		if err := w.DB.MarkSilentHostDown(ctx, hostID, since); err != nil {
			gate.keepSuspicion(since)
			return err
		}
	}
	if holdUntil, due := gate.takeReport(); due {
		if err := w.DB.Hot.MarkHostDown(ctx, hostID, later(holdUntil, time.Now())); err != nil {
			gate.keepReport()
			return err
		}
		w.Log.WarnContext(ctx, "a host is down; probing it", "host_id", hostID)
	}
	return nil
}

// wakeBacklogs makes every retry due at hosts that have come back, or have a new URL or key.
func (w *Worker) wakeBacklogs(ctx context.Context) error {
	troubled, err := w.DB.TroubledHosts(ctx)
	for _, host := range troubled {
		if host.WakeAt == nil || host.Down {
			continue
		}
		if err := w.wakeBacklog(ctx, host.HostID, *host.WakeAt); err != nil {
			return fmt.Errorf("host %d: %w", host.HostID, err)
		}
	}
	return err
}

func (w *Worker) wakeBacklog(ctx context.Context, hostID int64, wakeAt time.Time) error {
	began := time.Now()
	for after := uuid.Nil; ; {
		retries, err := w.DB.Hot.RetriesScheduledBefore(ctx, hostID, wakeAt, after, bulkSize)
		if err != nil {
			return err
		}
		if err := w.replaceJobs(ctx, "host_recovered", retries); err != nil {
			return err
		}
		if len(retries) < bulkSize {
			break
		}
		after = retries[len(retries)-1].ProposalID
	}
	// An attempt that began before the change can fail after it, so the watch lasts as long as one can.
	if began.Sub(wakeAt) > w.jobTimeout() {
		return w.DB.Hot.EndWake(ctx, hostID, wakeAt)
	}
	return nil
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
