package outage

import (
	"slices"
	"time"
)

const (
	// A streak of fewer than six failures that is shorter than this is normal for a
	// healthy host, and leaves no Recovery.
	briefStreak = time.Second

	maxRecoveries = 64
)

// Recovery says that a scope works again, so that its proposals need not wait out their retry delays.
type Recovery struct {
	Scope
	At time.Time `json:"at"`
	// A proposal that was failing before this has some trouble of its own, and keeps its delay.
	FailingSince time.Time `json:"failing_since,omitzero"`
	NewSettings  bool      `json:"new_settings,omitzero"` // a new URL or key, to which no earlier Retry-After applies
	Applied      bool      `json:"applied,omitzero"`      // to the whole backlog, at least once
}

// Recoveries are a host's recent recoveries, oldest first.
type Recoveries []Recovery

// Retry is a proposal whose last attempt failed, and that is not held.
type Retry struct {
	Candidate
	FirstFailure time.Time // since it was created or redelivered
	LastAttempt  time.Time
	NextAttempt  time.Time
	NotBefore    time.Time // the host's Retry-After
}

// MayProbe reports whether the retry is not yet due, and so not in flight, and the host has not asked for it to wait.
func (r Retry) MayProbe(now time.Time) bool {
	return r.NextAttempt.After(now) && !now.Before(r.NotBefore)
}

// noteRecovery follows the delivery that has ended a streak.
func (h *Host) noteRecovery(s *Streak, r Result) {
	recovery := Recovery{Scope: s.Scope, At: r.EndedAt}
	if lasted := r.EndedAt.Sub(s.Since); !s.State.Held() {
		another := func(w failure) bool { return w.ProposalID != r.ProposalID }
		othersFailed := slices.ContainsFunc(s.Rejected, another) || slices.ContainsFunc(s.Unavailable, another)
		if !othersFailed || s.State == Suspect && !s.atFault() && lasted < briefStreak {
			return
		}
		// The streak must make up two thirds of the time for which a proposal has failed. So one
		// that always fails is retried early only when that time has tripled, however many others get through.
		recovery.FailingSince = s.Since.Add(-lasted / 2)
	}
	h.Recoveries = append(h.Recoveries, recovery)
	if len(h.Recoveries) > maxRecoveries {
		oldest := max(0, slices.IndexFunc(h.Recoveries, func(r Recovery) bool { return r.Applied }))
		h.Recoveries = slices.Delete(h.Recoveries, oldest, oldest+1)
	}
}

// Wake reports whether one of the recoveries makes the retry due now.
func (rs Recoveries) Wake(retry Retry, now time.Time) bool {
	return retry.NextAttempt.After(now) && slices.ContainsFunc(rs, func(r Recovery) bool {
		return r.Covers(retry.Route) && retry.LastAttempt.Before(r.At) && !retry.FirstFailure.Before(r.FailingSince) &&
			(r.NewSettings || !now.Before(retry.NotBefore))
	})
}

// Reach returns a time before which no retry that they wake began to fail. There must be at least one.
func (rs Recoveries) Reach() time.Time {
	return slices.MinFunc(rs, func(a, b Recovery) int { return a.FailingSince.Compare(b.FailingSince) }).FailingSince
}

// MarkApplied notes that every retry has been checked against the given recoveries.
func (rs Recoveries) MarkApplied(applied Recoveries) {
	for i, r := range rs {
		if slices.ContainsFunc(applied, func(a Recovery) bool { return a.Scope == r.Scope && a.At.Equal(r.At) }) {
			rs[i].Applied = true
		}
	}
}
