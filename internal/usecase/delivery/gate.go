package delivery

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tonetify/govern/internal/govern/outage"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// maxUnshared bounds the results that are kept in memory while the database is unavailable.
const maxUnshared = 4096

// gate decides whether this worker may attempt a delivery to one host. Its view is the host's stored outage state plus
// this worker's latest results, so that the worker acts on those results before it has stored them for the others.
type gate struct {
	turns *turns

	mu       sync.Mutex
	view     *outage.Host
	version  int64           // of the stored state; zero if the host is well
	unshared []outage.Result // oldest first
	activity postgres.Activity

	// Most successful deliveries change no state, and are not stored for the other workers. Once the
	// host has failures, the latest success is stored, to show that the host was delivering until then.
	lastDelivery      outage.Result
	lastDeliveryIsNew bool
}

// gates holds a gate for each host that this worker has met.
type gates struct {
	concurrency int
	mu          sync.Mutex
	byHost      map[int64]*gate
}

func (gs *gates) of(hostID int64) *gate {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.byHost == nil {
		gs.byHost = map[int64]*gate{}
	}
	if gs.byHost[hostID] == nil {
		gs.byHost[hostID] = &gate{turns: newTurns(gs.concurrency), view: &outage.Host{}}
	}
	return gs.byHost[hostID]
}

func (gs *gates) all() map[int64]*gate {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	return maps.Clone(gs.byHost)
}

func (g *gate) holds(route outage.Route) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.view.Holds(route)
}

// admits reports whether an attempt may start now.
func (g *gate) admits(route outage.Route, probe bool, now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return !g.view.Holds(route) || probe && !g.view.AskedToWait(route, now)
}

// observe updates the view and the activity counts with an attempt's result.
func (g *gate) observe(r outage.Result) {
	g.turns.observe(r)
	g.mu.Lock()
	defer g.mu.Unlock()
	changed := g.view.Observe(r)
	if r.Outcome == outage.Delivered {
		g.activity.Delivered++
		g.activity.LastSuccessAt = r.EndedAt
		g.lastDelivery, g.lastDeliveryIsNew = r, !changed
	} else {
		g.activity.Failed++
		g.activity.LastFailureAt, g.activity.LastError = r.EndedAt, r.Error
		g.queueLastDelivery()
	}
	if changed {
		g.queue(r)
	}
}

func (g *gate) queue(r outage.Result) {
	if len(g.unshared) < maxUnshared {
		g.unshared = append(g.unshared, r)
	}
}

func (g *gate) queueLastDelivery() {
	if g.lastDeliveryIsNew {
		g.queue(g.lastDelivery)
		g.lastDeliveryIsNew = false
	}
}

// toShare returns the results that the other workers have yet to hear of. They stay here until markShared.
func (g *gate) toShare() []outage.Result {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.version != 0 {
		g.queueLastDelivery()
	}
	return slices.Clone(g.unshared)
}

// markShared drops the oldest results, which are now in the stored state.
func (g *gate) markShared(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unshared = slices.Clone(g.unshared[n:])
}

// isBehind reports whether the view may differ from the given version of the stored state.
func (g *gate) isBehind(version int64) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.version != version || version == 0 && !g.view.Well()
}

// adopt takes the stored state as the new view.
func (g *gate) adopt(stored *outage.Host, version int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.view, g.version = stored, version
	for _, r := range g.unshared {
		g.view.Observe(r)
	}
	if g.lastDelivery.Outcome == outage.Delivered && g.view.Observe(g.lastDelivery) {
		g.lastDeliveryIsNew = true
	}
}

func (g *gate) takeActivity() (activity postgres.Activity) {
	g.mu.Lock()
	defer g.mu.Unlock()
	activity, g.activity = g.activity, postgres.Activity{}
	return activity
}
