package outage

import (
	"bytes"
	"cmp"
	"math/bits"
	"slices"
	"time"

	"github.com/google/uuid"
)

// MaxProbes is how many probes a host gets at a time, however many of its scopes are held.
const MaxProbes = 3

// checkAfter is the longest that a host is left alone when it has delivered nothing since a few proposals found it unavailable.
const checkAfter = 10 * time.Second

// Candidate is a waiting proposal that could be sent as a probe.
type Candidate struct {
	Route
	ProposalID uuid.UUID
	JobID      int64 // rises each time that the proposal is probed
	Held       bool  // or else it waits out a retry delay
}

// probeTurn is where a hold has got to in choosing its probes.
type probeTurn struct {
	At     time.Time `json:"at"`
	Walk   bool      `json:"walk,omitzero"` // the next probe is the walk's
	Walked Route     `json:"walked,omitzero"`
}

// ChooseProbes returns the proposals to send although they are held: one for
// each hold, those first that have waited longest. Call it about once a second.
func (h *Host) ChooseProbes(candidates []Candidate, now time.Time) (probes []Candidate) {
	var holds []*Streak
	byHold := map[*Streak][]Candidate{}
	for _, c := range candidates {
		if hold := h.widestHold(c.Route); hold != nil && !h.AskedToWait(c.Route, now) {
			if byHold[hold] == nil {
				holds = append(holds, hold)
			}
			byHold[hold] = append(byHold[hold], c)
		}
	}
	slices.SortStableFunc(holds, func(a, b *Streak) int { return a.Turn.At.Compare(b.Turn.At) })
	// A hold on more than one route may hide a healthy one, so one such is always among the first.
	if i := slices.IndexFunc(holds, func(s *Streak) bool { return s.Fixed != wholeRoute }); i >= MaxProbes {
		holds[MaxProbes-1], holds[i] = holds[i], holds[MaxProbes-1]
	}
	if !h.ProbeAll {
		holds = holds[:min(len(holds), MaxProbes)]
	}
	h.ProbeAll = false
	for _, hold := range holds {
		probes = append(probes, h.chooseProbe(&hold.Turn, byHold[hold], now))
	}
	return append(probes, h.chooseCheck(candidates, now)...)
}

// chooseCheck brings one retry forward, now and then, when too few proposals have failed to hold anything. They may be
// bad proposals, or all that a quiet host got while it was down, and then its return must not wait for an hour's backoff.
// Once the host delivers anything while they fail, they are known to be bad, and keep their backoff.
func (h *Host) chooseCheck(candidates []Candidate, now time.Time) []Candidate {
	routes, _ := h.unanswered()
	if slices.ContainsFunc(routes, func(s *Streak) bool { return now.Sub(s.LastFailure) < checkAfter || now.Sub(s.Turn.At) < checkAfter }) {
		return nil
	}
	var check []Candidate
	slices.SortFunc(routes, func(a, b *Streak) int { return a.Turn.At.Compare(b.Turn.At) })
	for _, s := range routes {
		for _, c := range candidates {
			// Each check gives its proposal a higher job id, so the proposals of a route take turns.
			if s.Covers(c.Route) && !h.AskedToWait(c.Route, now) && (check == nil || c.JobID < check[0].JobID) {
				check = []Candidate{c}
			}
		}
		if check != nil {
			s.Turn.At = now
			break
		}
	}
	return check
}

// AskedToWait reports whether a Retry-After rules out even a probe on the route.
func (h *Host) AskedToWait(route Route, now time.Time) bool {
	return slices.ContainsFunc(h.Streaks, func(s *Streak) bool {
		return now.Before(s.NotBefore) && s.Covers(route)
	})
}

func (h *Host) widestHold(route Route) (widest *Streak) {
	for _, s := range h.Streaks {
		if s.State.Held() && s.Covers(route) && (widest == nil || bits.OnesCount8(uint8(s.Fixed)) < bits.OnesCount8(uint8(widest.Fixed))) {
			widest = s
		}
	}
	return widest
}

// chooseProbe takes turns between the likeliest proposal, which finds a healthy
// tenant or kind at once, and a walk through the routes, which misses none.
func (h *Host) chooseProbe(turn *probeTurn, candidates []Candidate, now time.Time) Candidate {
	walk := turn.Walk
	turn.At, turn.Walk = now, !walk
	if !walk {
		return h.likeliest(candidates)
	}
	if ahead := slices.DeleteFunc(slices.Clone(candidates), func(c Candidate) bool { return c.compare(turn.Walked) <= 0 }); len(ahead) > 0 {
		candidates = ahead
	}
	next := slices.MinFunc(candidates, func(a, b Candidate) int { return cmp.Or(a.compare(b.Route), cmp.Compare(a.JobID, b.JobID)) })
	turn.Walked = next.Route
	return next
}

// likeliest returns the candidate whose tenant, kind and sink have gone longest without failing. Among equals it takes the newest.
func (h *Host) likeliest(candidates []Candidate) Candidate {
	lastFailure := make(map[Scope]time.Time, len(h.Streaks))
	for _, s := range h.Streaks {
		lastFailure[s.Scope] = s.LastFailure
	}
	failures := func(c Candidate) []time.Time {
		times := []time.Time{lastFailure[c.scope(Tenant)], lastFailure[c.scope(Kind)], lastFailure[c.scope(Sink)]}
		slices.SortFunc(times, time.Time.Compare)
		return times
	}
	return slices.MinFunc(candidates, func(a, b Candidate) int {
		return cmp.Or(slices.CompareFunc(failures(a), failures(b), time.Time.Compare), bytes.Compare(b.ProposalID[:], a.ProposalID[:]))
	})
}
