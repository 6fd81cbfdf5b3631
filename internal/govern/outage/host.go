package outage

import (
	"slices"
	"time"

	"github.com/google/uuid"
)

const (
	// maxStreaks bounds what is kept of a host with thousands of tenants. The stalest suspect makes way.
	maxStreaks = 192

	// A streak is forgotten this long after its last failure, if no proposal waits in its scope.
	forgetAfter = time.Minute
)

// Outcome is how an attempt ended.
type Outcome string

// The outcomes.
const (
	Delivered   Outcome = "delivered"
	Rejected    Outcome = "rejected"    // the host is there, and did not take the proposal
	Unavailable Outcome = "unavailable" // it is overloaded or broken, or did not answer in time
	Unreachable Outcome = "unreachable" // no connection was made, so the proposal cannot be at fault
)

// Answered reports whether the host itself dealt with the request.
func (o Outcome) Answered() bool { return o == Delivered || o == Rejected }

// Result is an attempt that has ended.
type Result struct {
	Route
	ProposalID uuid.UUID
	Retry      bool // the proposal had failed before
	Probe      bool // it was sent although it was held

	Outcome            Outcome
	Error              string
	RetryAfter         time.Duration
	StartedAt, EndedAt time.Time
}

// Host is the state of all of one host's scopes. The zero value is a host that is well.
type Host struct {
	Streaks      []*Streak  `json:"streaks,omitempty"`
	Recoveries   Recoveries `json:"recoveries,omitempty"`
	LastDelivery delivery   `json:"last_delivery,omitzero"`
	ResetAt      time.Time  `json:"reset_at,omitzero"`
	ProbeAll     bool       `json:"probe_all,omitzero"` // a hold has just ended, so the others may be over too
}

type delivery struct {
	Route
	At time.Time `json:"at"`
}

// Observe takes in a result, and reports whether it changed any scope. Results may come a little out of order.
func (h *Host) Observe(r Result) (changed bool) {
	switch {
	case r.StartedAt.Before(h.ResetAt): // it went to the old URL, or with the old key
		return false
	case r.Outcome == Delivered:
		return h.observeDelivery(r)
	}
	explained := h.Holds(r.Route)
	for fixed := range wholeRoute + 1 {
		streak := h.streakOf(r.scope(fixed), r.EndedAt)
		streak.noteFailure(r, explained)
		streak.advance(h.LastDelivery, r.EndedAt)
	}
	for len(h.Streaks) > maxStreaks {
		stalest := slices.MinFunc(h.Streaks, byWorthKeeping)
		h.Streaks = slices.DeleteFunc(h.Streaks, func(s *Streak) bool { return s == stalest })
	}
	return true
}

func (h *Host) observeDelivery(r Result) (changed bool) {
	if r.EndedAt.After(h.LastDelivery.At) {
		h.LastDelivery = delivery{r.Route, r.EndedAt}
	}
	h.Streaks = slices.DeleteFunc(h.Streaks, func(s *Streak) bool {
		if !s.Covers(r.Route) || r.EndedAt.Before(s.Since) {
			return false
		}
		h.noteRecovery(s, r)
		changed, h.ProbeAll = true, h.ProbeAll || s.State.Held()
		return true
	})
	return changed
}

func (h *Host) find(scope Scope) *Streak {
	if i := slices.IndexFunc(h.Streaks, func(s *Streak) bool { return s.Scope == scope }); i >= 0 {
		return h.Streaks[i]
	}
	return nil
}

func (h *Host) streakOf(scope Scope, now time.Time) *Streak {
	streak := h.find(scope)
	if streak == nil {
		streak = &Streak{Scope: scope, State: Suspect, Since: now}
		h.Streaks = append(h.Streaks, streak)
	}
	return streak
}

func byWorthKeeping(a, b *Streak) int {
	switch {
	case a.State.Held() == b.State.Held():
		return a.LastFailure.Compare(b.LastFailure)
	case a.State.Held():
		return 1
	}
	return -1
}

// Reset clears every scope, because the host has a new URL or key.
func (h *Host) Reset(at time.Time) {
	*h = Host{ResetAt: at, Recoveries: Recoveries{{At: at, NewSettings: true}}}
}

// Advance applies what time alone has changed. An attempt takes at most longestAttempt.
func (h *Host) Advance(now time.Time, longestAttempt time.Duration) {
	for _, s := range h.Streaks {
		s.advance(h.LastDelivery, now)
	}
	if s := h.routeToWatch(); s != nil && now.Sub(h.LastDelivery.At) > justDelivered {
		s.hold(now)
	}
	// An attempt that began before a recovery can fail after it, so the recovery lasts as long as one can.
	h.Recoveries = slices.DeleteFunc(h.Recoveries, func(r Recovery) bool { return r.Applied && now.Sub(r.At) > longestAttempt })
}

// routeToWatch returns the route to hold when more than a few proposals have found the host unavailable since its
// last delivery, but too few in any one scope. Its return would otherwise be noticed only by the slow checks.
func (h *Host) routeToWatch() *Streak {
	routes, failed := h.unanswered()
	if failed <= MaxFaults {
		return nil
	}
	return slices.MaxFunc(routes, func(a, b *Streak) int { return len(a.Unavailable) - len(b.Unavailable) })
}

// unanswered returns the routes on which new proposals have found the host unavailable since its last delivery,
// and counts those proposals. While anything is held there are none, since its probes will notice a return.
func (h *Host) unanswered() (routes []*Streak, failed int) {
	if h.HoldsAny() {
		return nil, 0
	}
	for _, s := range h.Streaks {
		if n := s.Unavailable.firstAttempts(); n > 0 && s.Fixed == wholeRoute && !s.Since.Before(h.LastDelivery.At) {
			routes, failed = append(routes, s), failed+n
		}
	}
	return routes, failed
}

// Forget clears the quiet scopes that have none of the waiting proposals, as when they have all expired.
func (h *Host) Forget(waiting []Candidate, now time.Time) {
	h.Streaks = slices.DeleteFunc(h.Streaks, func(s *Streak) bool {
		return now.Sub(s.LastFailure) > forgetAfter && !now.Before(s.NotBefore) &&
			!slices.ContainsFunc(waiting, func(c Candidate) bool { return s.Covers(c.Route) })
	})
}

// Holds reports whether proposals on a route must wait.
func (h *Host) Holds(route Route) bool {
	return slices.ContainsFunc(h.Streaks, func(s *Streak) bool { return s.State.Held() && s.Covers(route) })
}

// HoldsAny reports whether any scope is held.
func (h *Host) HoldsAny() bool {
	return slices.ContainsFunc(h.Streaks, func(s *Streak) bool { return s.State.Held() })
}

// Well reports whether every scope is clear, and nothing is left to do.
func (h *Host) Well() bool { return len(h.Streaks) == 0 && len(h.Recoveries) == 0 }

// Busy reports whether the host needs attention every second: it has probes to send or retries to make due, or soon may.
func (h *Host) Busy() bool {
	_, unanswered := h.unanswered()
	return len(h.Recoveries) > 0 || h.HoldsAny() || unanswered > 0 || slices.ContainsFunc(h.Streaks, (*Streak).atFault)
}

// Down returns the oldest hold since whose first failure nothing at all has been delivered, or nil.
func (h *Host) Down() (oldest *Streak) {
	for _, s := range h.Streaks {
		if s.State.Held() && !h.LastDelivery.At.After(s.Since) && (oldest == nil || s.Since.Before(oldest.Since)) {
			oldest = s
		}
	}
	return oldest
}

// Troubles returns the scopes that are held or rejecting, without those that only repeat a wider one.
func (h *Host) Troubles() (troubles []*Streak) {
	for _, s := range h.Streaks {
		repeats := func(wider *Streak) bool { return wider != s && wider.State == s.State && wider.Contains(s.Scope) }
		if s.State != Suspect && !slices.ContainsFunc(h.Streaks, repeats) {
			troubles = append(troubles, s)
		}
	}
	return troubles
}

// FailedProbes counts the probes that the present holds have sent in vain.
func (h *Host) FailedProbes() (n int64) {
	for _, s := range h.Troubles() {
		n += s.FailedProbes
	}
	return n
}
