package outage

import (
	"cmp"
	"strings"
)

// Route is what a proposal shares with others that may fail for the same reason.
type Route struct {
	Sink   string `json:"sink,omitempty"` // its URL
	Kind   string `json:"kind,omitempty"`
	Tenant string `json:"tenant,omitempty"` // proposals with no tenant count as one tenant
}

// Parts is a set of the parts of a route.
type Parts uint8

// The parts.
const (
	Sink Parts = 1 << iota
	Kind
	Tenant

	wholeRoute = Sink | Kind | Tenant
)

// Has reports whether the set includes all of the other.
func (p Parts) Has(other Parts) bool { return p&other == other }

// shared returns the parts in which two routes agree.
func (r Route) shared(other Route) (parts Parts) {
	if r.Sink == other.Sink {
		parts |= Sink
	}
	if r.Kind == other.Kind {
		parts |= Kind
	}
	if r.Tenant == other.Tenant {
		parts |= Tenant
	}
	return parts
}

func (r Route) compare(other Route) int {
	return cmp.Or(strings.Compare(r.Sink, other.Sink), strings.Compare(r.Kind, other.Kind), strings.Compare(r.Tenant, other.Tenant))
}

// Scope is every route that agrees with Route in the Fixed parts. The zero value is the whole host.
type Scope struct {
	Route
	Fixed Parts `json:"fixed,omitzero"`
}

// scope returns the scope that keeps the given parts of a route.
func (r Route) scope(fixed Parts) Scope {
	s := Scope{Fixed: fixed}
	if fixed.Has(Sink) {
		s.Sink = r.Sink
	}
	if fixed.Has(Kind) {
		s.Kind = r.Kind
	}
	if fixed.Has(Tenant) {
		s.Tenant = r.Tenant
	}
	return s
}

// Covers reports whether a route is in the scope.
func (s Scope) Covers(r Route) bool { return s.shared(r).Has(s.Fixed) }

// Contains reports whether all of the other scope is in this one.
func (s Scope) Contains(other Scope) bool { return other.Fixed.Has(s.Fixed) && s.Covers(other.Route) }
