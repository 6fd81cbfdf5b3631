package delivery

import (
	"maps"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/semaphore"

	"github.com/tonetify/govern/internal/postgres"
)

const (
	// A host is down after this many failures in a row. If it answered a moment
	// ago, or came back recently, they may be a run of bad proposals, and it takes more.
	downAfter     = 5
	busyDownAfter = 50
	moment        = time.Second

	// Fewer failures, and then no answer for this long, are an outage too. A few
	// proposals with long backoffs would otherwise not notice the host's return.
	silence = 10 * time.Second

	// A proposal that fails again while others get through says nothing of its host.
	recently = 30 * time.Second
)

// gate is what one worker knows of one host, and its limits on it.
type gate struct {
	slots  *semaphore.Weighted
	memory *semaphore.Weighted

	mu         sync.Mutex
	inFlight   int // attempts by jobs; probes are not counted
	down       bool
	unreported bool      // this worker found it down, or was asked to wait longer, and has yet to say so
	failures   int       // in a row, that point to an outage
	lastAnswer time.Time // that did not
	suspected  time.Time // the first of those failures, until it has been looked into
	cameBack   time.Time // from its last outage, whichever worker saw it
	holdUntil  time.Time // the latest Retry-After among those failures
	activity   postgres.Activity

	choosing                 sync.Mutex
	newestProbed, lastProbed uuid.UUID
	leap                     bool // the next probe is chosen at random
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
		gs.byHost[hostID] = &gate{slots: semaphore.NewWeighted(int64(gs.concurrency)), memory: semaphore.NewWeighted(hostBytes)}
	}
	return gs.byHost[hostID]
}

func (gs *gates) all() map[int64]*gate {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	return maps.Clone(gs.byHost)
}

// parked reports whether a host's queue should not run. It keeps running while
// attempts hang, since River cannot start again a queue that is still draining.
func (gs *gates) parked(hostID int64) bool {
	g := gs.of(hostID)
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.down && g.inFlight == 0
}

func (g *gate) isDown() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.down
}

// enter admits a job's attempt, unless the host is down. Leave must follow.
func (g *gate) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.down {
		g.inFlight++
	}
	return !g.down
}

// leave takes in how the attempt went, if one was made.
func (g *gate) leave(m *made, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.inFlight--; m == nil {
		return
	}
	if g.note(m, now); !m.hostDown {
		// Refusals come back sooner than answers, so a few bad proposals can look like an outage for a moment.
		if g.unreported && !now.Before(g.holdUntil) {
			g.down, g.unreported = false, false
		}
		return
	}
	if g.hold(m, now) && g.down {
		g.unreported = true
	}
	if g.down || !m.first && now.Sub(later(g.lastAnswer, g.cameBack)) < recently {
		return
	}
	if g.suspected.IsZero() {
		g.suspected = now
	}
	trusted := now.Sub(g.lastAnswer) <= moment || now.Sub(g.cameBack) < recently && m.retryAfter == 0
	if g.failures++; g.failures >= busyDownAfter || g.failures >= downAfter && !trusted {
		g.down, g.unreported = true, true
	}
}

// probed takes in how a probe went. What follows from it goes through the database.
func (g *gate) probed(m *made, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.note(m, now); m.hostDown && g.down {
		g.hold(m, now) // other probes may be waiting for their turn
	}
}

// hold reports whether a failure asks to be left alone for longer than any before it.
func (g *gate) hold(m *made, now time.Time) (longer bool) {
	until := now.Add(m.retryAfter)
	if longer = m.retryAfter > 0 && until.After(g.holdUntil); longer {
		g.holdUntil = until
	}
	return longer
}

func (g *gate) note(m *made, now time.Time) {
	if m.Error == "" {
		g.activity.Delivered++
		g.activity.LastSuccessAt = now
	} else {
		g.activity.Failed++
		g.activity.LastFailureAt, g.activity.LastError = now, m.Error
	}
	if !m.hostDown {
		if g.failures, g.lastAnswer, g.suspected = 0, now, (time.Time{}); !g.down {
			g.holdUntil = time.Time{}
		}
	}
}

// mayProbe catches what changed while a probe waited for its turn.
func (g *gate) mayProbe(now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.down && !now.Before(g.holdUntil)
}

// takeReport returns the outage that the other workers have yet to hear of, and until when to leave the host alone.
func (g *gate) takeReport() (holdUntil time.Time, due bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	due, g.unreported = g.unreported, false
	return g.holdUntil, due
}

// keepReport undoes takeReport.
func (g *gate) keepReport() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.unreported = g.down
}

// takeSuspicion returns when failures began that silence has followed. Another worker may have had an answer since.
func (g *gate) takeSuspicion(now time.Time) (since time.Time, due bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.suspected.IsZero() || g.inFlight > 0 || now.Sub(later(g.suspected, g.holdUntil)) < silence {
		return time.Time{}, false
	}
	since, g.suspected = g.suspected, time.Time{}
	return since, !g.down
}

// keepSuspicion undoes takeSuspicion, unless the host has answered meanwhile.
func (g *gate) keepSuspicion(since time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.lastAnswer.After(since) {
		g.suspected = since
	}
}

// learn takes in what the database says, unless this worker knows better.
func (g *gate) learn(down bool, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.unreported || g.down == down {
		return
	}
	if g.down = down; !down {
		g.failures, g.suspected, g.holdUntil, g.cameBack = 0, time.Time{}, time.Time{}, now
	}
}

func (g *gate) takeActivity() (activity postgres.Activity) {
	g.mu.Lock()
	defer g.mu.Unlock()
	activity, g.activity = g.activity, postgres.Activity{}
	return activity
}
