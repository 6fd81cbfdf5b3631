package delivery

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
)

const (
	// probeInterval is a little under two ticks, so that a lone worker probes once a second.
	probeInterval = 2*tick - 50*time.Millisecond

	maxLeap = 10_000 // proposals that one probe may be chosen from
)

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
	sink, err := w.equip(ctx, proposal)
	if err != nil {
		return err
	}
	// It may have been withdrawn during those waits.
	equipped := proposal
	if proposal, err = w.Ledger.Read(ctx, govern.Everywhere, id); err != nil {
		return err
	}
	if !carryOver(equipped, proposal) || !gate.mayProbe(time.Now()) {
		return nil
	}
	m, err := w.attempt(ctx, proposal, sink)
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
