package delivery

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres"
)

const (
	// probeInterval is a little under two ticks, so that a lone worker probes once a second.
	probeInterval = 2*tick - 50*time.Millisecond

	maxLeap = 10_000 // proposals that one probe may be chosen from
)

// watchHosts shares outages between the workers, and probes the hosts that are
// down. Their jobs stay in the queue meanwhile, untouched.
func (w *Worker) watchHosts(ctx context.Context) error {
	for hostID, gate := range w.gates.all() {
		if holdUntil, due := gate.takeReport(); due {
			if err := w.DB.Hot.MarkHostDown(ctx, hostID, later(holdUntil, time.Now())); err != nil {
				return err
			}
			w.Log.WarnContext(ctx, "a host is down; probing it", "host_id", hostID)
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

// probe sends one waiting proposal. If the host is still down, the proposal's
// record is left alone; any other answer is an attempt, and ends the outage.
func (w *Worker) probe(ctx context.Context, hostID int64) error {
	gate := w.gates.of(hostID)
	id, err := w.chooseProbe(ctx, hostID, gate)
	if err != nil || id == uuid.Nil {
		return err
	}
	proposal, err := w.Ledger.Read(ctx, govern.Everywhere, id)
	if err != nil {
		return err
	}
	endTurn, ok := w.awaitTurn(gate, proposal.Size)
	if !ok {
		return nil
	}
	defer endTurn()
	// It may have been withdrawn during the wait.
	if proposal, err = w.Ledger.Read(ctx, govern.Everywhere, id); err != nil || !gate.mayProbe(time.Now()) {
		return err
	}
	m, err := w.attempt(ctx, proposal)
	if m == nil {
		return err
	}
	gate.probed(m, time.Now())
	if m.hostDown {
		w.Metrics.FailedProbes.Inc()
		return w.DB.Hot.RecordFailedProbe(ctx, hostID, time.Now().Add(m.retryAfter))
	}
	if _, err := w.record(ctx, m); err != nil {
		return err
	}
	w.Log.InfoContext(ctx, "a host is back", "host_id", hostID)
	return w.DB.Hot.MarkHostUp(ctx, hostID, time.Now())
}

// chooseProbe keeps proposals that always fail from making a healthy host look
// down for good. It tries each new arrival once. Otherwise it takes turns between
// a walk, which misses none, and a random leap, which gets past a long run of them.
func (w *Worker) chooseProbe(ctx context.Context, hostID int64, g *gate) (uuid.UUID, error) {
	g.choosing.Lock()
	defer g.choosing.Unlock()
	newest, err := w.DB.Hot.NewestWaiting(ctx, hostID, uuid.Max, 1)
	if len(newest) == 0 {
		return uuid.Nil, err
	}
	if newest[0] != g.newestProbed {
		g.newestProbed, g.lastProbed, g.leap = newest[0], newest[0], false
		return newest[0], nil
	}
	leap, reach := g.leap, 1
	if g.leap = !leap; leap {
		reach = maxLeap
	}
	older, err := w.DB.Hot.NewestWaiting(ctx, hostID, g.lastProbed, reach)
	switch {
	case len(older) == 0:
		g.lastProbed = newest[0]
	case leap:
		return older[rand.N(len(older))], nil //nolint:gosec // a choice, not a secret
	default:
		g.lastProbed = older[0]
	}
	return g.lastProbed, err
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

func (w *Worker) reportActivity(ctx context.Context) error {
	byHost := map[int64]postgres.Activity{}
	for hostID, gate := range w.gates.all() {
		if activity := gate.takeActivity(); activity != (postgres.Activity{}) {
			byHost[hostID] = activity
		}
	}
	if len(byHost) == 0 {
		return nil
	}
	return w.DB.Hot.AddActivity(ctx, byHost)
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
