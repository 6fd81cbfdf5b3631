package outage

import (
	"slices"
	"time"
)

const (
	// An attempt is stuck once it has taken this long, and twice as long as the host's deliveries usually do.
	stuckAfter = 250 * time.Millisecond

	// An eighth of the slots are open to any proposal, and at least this many if there are twice as many in all.
	minOpenSlots = MaxFaults + 1

	// Attempts that hung until they failed count against the reserve for this long, and this many routes of them.
	hangMemory    = time.Minute
	maxHungRoutes = 64
)

// Slots shares out the attempts that one worker may have in flight to one host, so that those which hang cannot take them all.
//
// A few are open to any proposal. The rest are not for one that is like the attempts
// which are stuck. The last few are reserved for one that is unlike all those in
// flight and all that hung lately, since a burst can fill the others before any of it is known to be stuck.
type Slots struct {
	Limit int

	inFlight      []*Slot // oldest first
	hung          []*Slot // one for each route that hung lately; takenAt is when it last failed
	usual         time.Duration
	lastDelivered *Route
	mixed         bool // more than one route has been seen
}

// Slot is one attempt in flight.
type Slot struct {
	route   Route
	takenAt time.Time

	// overtaken is set if a delivery ended while this attempt was stuck. The parts of
	// the route that the two share are cleared, since they cannot be why it is stuck.
	overtaken bool
	cleared   Parts
}

// Take returns a slot for an attempt on the route, or nil if it must wait.
func (s *Slots) Take(route Route, now time.Time) *Slot {
	s.mixed = s.mixed || s.lastDelivered != nil && route != *s.lastDelivered || len(s.inFlight) > 0 && route != s.inFlight[0].route
	if len(s.inFlight) == s.Limit || s.likeStuck(route, now) || s.keptFromReserve(route, now) {
		return nil
	}
	slot := &Slot{route: route, takenAt: now}
	s.inFlight = append(s.inFlight, slot)
	return slot
}

// keptFromReserve reports whether only the reserve is left, and is not for the route.
func (s *Slots) keptFromReserve(route Route, now time.Time) bool {
	return s.Limit-len(s.inFlight) <= min(MaxFaults, s.Limit/4) && !s.mayUseReserve(route, now)
}

// mayUseReserve also lets in a route that is delivering, if the host has no other, or if most slots have gone to attempts that are stuck.
func (s *Slots) mayUseReserve(route Route, now time.Time) bool {
	delivering := s.lastDelivered != nil && route == *s.lastDelivered
	if delivering && (!s.mixed || s.mostlyStuck(now)) {
		return true
	}
	s.hung = slices.DeleteFunc(s.hung, func(slot *Slot) bool { return now.Sub(slot.takenAt) > hangMemory })
	return !alike(route, s.inFlight) && (len(s.hung) == 0 || !alike(route, slices.Concat(s.inFlight, s.hung)))
}

// Free gives a slot back.
func (s *Slots) Free(slot *Slot) {
	i := slices.Index(s.inFlight, slot)
	s.inFlight = slices.Delete(s.inFlight, i, i+1)
}

// Observe takes in an attempt that has just ended.
func (s *Slots) Observe(r Result, now time.Time) {
	switch took := r.EndedAt.Sub(r.StartedAt); {
	case r.Outcome == Delivered:
		s.noteDelivery(r.Route, took, now)
	case r.Outcome == Unavailable && took > s.patience():
		s.noteHang(r.Route, now)
	}
}

func (s *Slots) noteDelivery(route Route, took time.Duration, now time.Time) {
	for _, slot := range s.stuck(now) {
		slot.overtaken, slot.cleared = true, slot.cleared|slot.route.shared(route)
	}
	s.usual += (took - s.usual) / 8
	s.lastDelivered = &route
	s.forgetHang(route)
}

// noteHang remembers a route that hung until it failed. When such attempts time out together,
// those that waited behind them take every slot at once, and only this shows that they will hang too.
func (s *Slots) noteHang(route Route, now time.Time) {
	s.forgetHang(route)
	s.hung = append(s.hung[max(0, len(s.hung)+1-maxHungRoutes):], &Slot{route: route, takenAt: now})
}

func (s *Slots) forgetHang(route Route) {
	s.hung = slices.DeleteFunc(s.hung, func(slot *Slot) bool { return slot.route == route })
}

// patience is how long an attempt can take before it is stuck.
func (s *Slots) patience() time.Duration { return max(stuckAfter, 2*s.usual) }

// Blocked reports whether an attempt on the route can get no slot until stuck attempts end. A worker fetches only
// so many jobs at once, so it must not keep many such waiting: it would never see one that the reserve is for.
func (s *Slots) Blocked(route Route, now time.Time) bool {
	return s.likeStuck(route, now) ||
		s.mostlyStuck(now) && s.keptFromReserve(route, now) && alike(route, slices.Concat(s.stuck(now), s.hung))
}

// likeStuck reports whether attempts like one on the route are stuck, and the slots open to any proposal are taken.
func (s *Slots) likeStuck(route Route, now time.Time) bool {
	if open := min((s.Limit+1)/2, max(minOpenSlots, s.Limit/8)); len(s.inFlight) < open {
		return false
	}
	// A healthy host has slow attempts too, but others on the same tenant, kind and sink overtake them.
	mayShareCause := func(slot *Slot) bool { return !slot.overtaken || slot.route.shared(route)&^slot.cleared != 0 }
	stuck := s.stuck(now)
	return slices.ContainsFunc(stuck, mayShareCause) && alike(route, stuck)
}

func (s *Slots) mostlyStuck(now time.Time) bool { return 2*len(s.stuck(now)) > len(s.inFlight) }

func (s *Slots) stuck(now time.Time) []*Slot {
	n, patience := 0, s.patience()
	for n < len(s.inFlight) && now.Sub(s.inFlight[n].takenAt) > patience {
		n++
	}
	return s.inFlight[:n]
}

// alike reports whether an attempt on the route would hang if those in the slots all do.
func alike(route Route, slots []*Slot) bool {
	// The search would find this too, but only after trying all else.
	return slices.ContainsFunc(slots, func(slot *Slot) bool { return slot.route == route }) || !explainable(slots, route, make([]Scope, 0, MaxFaults))
}

// explainable reports whether a few faults, the given ones among them, could make all the slots hang and yet spare the route.
func explainable(slots []*Slot, spared Route, faults []Scope) bool {
	i := slices.IndexFunc(slots, func(slot *Slot) bool {
		return !slices.ContainsFunc(faults, func(fault Scope) bool { return fault.Covers(slot.route) })
	})
	if i < 0 || len(faults) == MaxFaults {
		return i < 0
	}
	for _, part := range []Parts{Tenant, Kind, Sink} {
		fault := slots[i].route.scope(part)
		if !slots[i].cleared.Has(part) && !fault.Covers(spared) && explainable(slots[i+1:], spared, append(faults, fault)) {
			return true
		}
	}
	return false
}
