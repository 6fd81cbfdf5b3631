package outage

import (
	"slices"
	"time"

	"github.com/google/uuid"
)

const (
	// MaxFaults is how many proposals, tenants, kinds or sinks can fail at once and hold back nothing else.
	MaxFaults = 5

	// Failures return faster than deliveries, so a busy host that is mostly well can show several in a row.
	// It takes this many to hold a scope that has just delivered, or in which only retries have failed.
	longRun       = 30
	justDelivered = 2 * time.Second
)

// State is where a scope stands. A scope that is clear has no [Streak], and so no State.
type State string

// The states. The package's comment has the transitions.
const (
	Suspect   State = "suspect"   // attempts have failed, which may be each proposal's own fault
	Rejecting State = "rejecting" // the host answers and takes nothing; each proposal keeps its own backoff
	Probing   State = "probing"   // proposals are held, but for one at a time
	Waiting   State = "waiting"   // proposals are held, and none is sent before NotBefore
)

// Held reports whether the state keeps proposals from being attempted.
func (s State) Held() bool { return s == Probing || s == Waiting }

// Streak is what is known of a scope since its last delivery.
type Streak struct {
	Scope
	State        State     `json:"state"`
	Since        time.Time `json:"since"` // the first failure
	LastFailure  time.Time `json:"last_failure"`
	LastError    string    `json:"last_error,omitempty"`
	FailedProbes int64     `json:"failed_probes,omitzero"`

	Unavailable independentFailures `json:"unavailable,omitempty"` // since the host last answered
	Rejected    independentFailures `json:"rejected,omitempty"`
	Unreachable bool                `json:"unreachable,omitzero"` // the scope is a sink that takes no connection

	Asked     independentFailures `json:"asked,omitempty"` // failures in a row that came with Retry-After
	NotBefore time.Time           `json:"not_before,omitzero"`

	Turn probeTurn `json:"turn,omitzero"`
}

// independentFailures are failures in one scope of which no two have anything else
// in common, so that no single fault outside the scope explains two of them.
type independentFailures []failure

type failure struct {
	Route                // only the parts that the scope leaves open
	ProposalID uuid.UUID `json:"id"`
	Retry      bool      `json:"retry,omitzero"`
}

func (fs independentFailures) with(r Result, in Scope, limit int) independentFailures {
	open := wholeRoute &^ in.Fixed
	alike := func(w failure) bool { return w.ProposalID == r.ProposalID || w.shared(r.Route)&open != 0 }
	if len(fs) >= limit || slices.ContainsFunc(fs, alike) {
		return fs
	}
	return append(fs, failure{r.scope(open).Route, r.ProposalID, r.Retry})
}

func (fs independentFailures) firstAttempts() (n int) {
	for _, w := range fs {
		if !w.Retry {
			n++
		}
	}
	return n
}

// noteFailure takes in a failure in the scope. One that a hold already explains is no evidence for another.
func (s *Streak) noteFailure(r Result, explained bool) {
	s.LastFailure, s.LastError = r.EndedAt, r.Error
	if r.Outcome == Rejected {
		s.noteRejection(r)
		return
	}
	if !explained {
		s.Unavailable = s.Unavailable.with(r, s.Scope, longRun)
		s.Unreachable = r.Outcome == Unreachable && s.Fixed == Sink
	}
	if r.Probe && s.State.Held() {
		s.FailedProbes++
	}
	s.noteRetryAfter(r)
}

func (s *Streak) noteRejection(r Result) {
	s.Unavailable, s.Unreachable, s.FailedProbes = nil, false, 0
	s.Asked, s.NotBefore = nil, time.Time{}
	s.Rejected = s.Rejected.with(r, s.Scope, MaxFaults+1)
	s.State = Suspect
	if len(s.Rejected) > MaxFaults {
		s.State = Rejecting
	}
}

// noteRetryAfter applies a Retry-After to its own route at once. A wider scope
// waits only when a run of unlike failures asks it to. Across tenants that run is a long one: nothing
// is probed during the wait, so a healthy tenant would have no way to show that it is.
func (s *Streak) noteRetryAfter(r Result) {
	if r.RetryAfter == 0 {
		s.Asked = nil
		if !s.State.Held() {
			s.NotBefore = time.Time{}
		}
		return
	}
	needed := longRun
	if s.Fixed.Has(Tenant) {
		needed = MaxFaults + 1
	}
	if s.Asked = s.Asked.with(r, s.Scope, needed); s.Fixed == wholeRoute || len(s.Asked) == needed {
		s.NotBefore = r.EndedAt.Add(r.RetryAfter)
	}
}

// atFault reports whether the scope itself must be failing: no MaxFaults faults outside it could explain its failures.
func (s *Streak) atFault() bool { return s.Unreachable || s.Unavailable.firstAttempts() > MaxFaults }

// advance makes the transitions that follow from the evidence and the time.
func (s *Streak) advance(last delivery, now time.Time) {
	delivering := s.Covers(last.Route) && now.Sub(last.At) < justDelivered
	if s.State.Held() || len(s.Unavailable) >= longRun || s.atFault() && !delivering {
		s.hold(now)
	}
}

func (s *Streak) hold(now time.Time) {
	s.State = Probing
	if now.Before(s.NotBefore) {
		s.State = Waiting
	}
}
