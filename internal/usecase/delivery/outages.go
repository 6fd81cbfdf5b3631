package delivery

import (
	"context"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tonetify/govern/internal/govern/outage"
)

// hostsAtOnce is how many hosts a background task handles concurrently. It is low, to leave connections for deliveries.
const hostsAtOnce = 2

// shareOutages adds this worker's results to each host's stored state, and takes in what the other workers have added.
func (w *Worker) shareOutages(ctx context.Context) error {
	gates := w.gates.all()
	err := forHosts(slices.Collect(maps.Keys(gates)), func(hostID int64) error { return w.shareResults(ctx, hostID, gates[hostID]) })
	return errors.Join(err, w.refreshViews(ctx))
}

func (w *Worker) shareResults(ctx context.Context, hostID int64, gate *gate) error {
	results := gate.toShare()
	if len(results) == 0 {
		return nil
	}
	err := w.updateOutage(ctx, hostID, func(host *outage.Host) {
		for _, result := range results {
			host.Observe(result)
		}
	})
	if err == nil {
		gate.markShared(len(results))
	}
	return err
}

func (w *Worker) refreshViews(ctx context.Context) error {
	versions, err := w.DB.Hot.OutageVersions(ctx)
	if err != nil {
		return err
	}
	for hostID := range versions {
		w.gates.of(hostID)
	}
	var behind []int64
	for hostID, gate := range w.gates.all() {
		if gate.isBehind(versions[hostID]) {
			behind = append(behind, hostID)
		}
	}
	if len(behind) == 0 {
		return nil
	}
	stored, err := w.DB.Hot.Outages(ctx, behind)
	for hostID, host := range stored {
		w.gates.of(hostID).adopt(host, versions[hostID])
	}
	return err
}

// updateOutage changes a host's stored state, and logs when it begins or ceases to hold deliveries.
func (w *Worker) updateOutage(ctx context.Context, hostID int64, decide func(*outage.Host)) error {
	var before, after bool
	err := w.DB.Hot.UpdateOutage(ctx, hostID, func(host *outage.Host) {
		before = host.HoldsAny()
		decide(host)
		after = host.HoldsAny()
	})
	switch {
	case err != nil || before == after:
	case after:
		w.Log.WarnContext(ctx, "deliveries to a host are held; `govern status` says which", "host_id", hostID)
	default:
		w.Log.InfoContext(ctx, "deliveries to a host are held no more", "host_id", hostID)
	}
	return err
}

// forHosts calls do for every host, even if some fail, and returns the first error.
func forHosts(hostIDs []int64, do func(hostID int64) error) error {
	var group errgroup.Group
	group.SetLimit(hostsAtOnce)
	for _, hostID := range hostIDs {
		group.Go(func() error { return do(hostID) })
	}
	return group.Wait()
}
