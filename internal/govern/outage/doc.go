// Package outage decides which of a host's deliveries wait while others fail.
// It knows no database, HTTP or clock: time arrives as an argument.
//
// Each proposal has a [Route]: its sink, kind and tenant. A [Scope] fixes some
// of those three, and so runs from one route to the whole host. An attempt's
// [Result] counts in each of the eight scopes that cover its route.
//
// A scope is held only when no five faults outside it could explain its
// failures. That takes six which have nothing else in common: six proposals on
// one route, six tenants of one kind, six kinds of one tenant. So while no more
// than five proposals, tenants, kinds or sinks fail, no good proposal is held.
// The one exception is a host that delivers nothing, and has six failures spread
// over its routes: the worst route is held, so that there is something to probe.
//
// Each scope is in one [State], and [Host] moves it:
//
//	From              When                                         To
//	Clear             an attempt fails                             Suspect
//	Suspect           six are rejected (401, 404, 500 and so on)   Rejecting
//	Suspect,          six find the host unavailable, or one        Probing
//	  Rejecting       cannot connect to the scope's sink
//	Probing           the host sends Retry-After                   Waiting
//	Waiting           that time has passed                         Probing
//	Probing, Waiting  an attempt is rejected                       Suspect
//	any               an attempt is delivered, the host gets a     Clear
//	                  new URL or key, or nothing waits any more
//
// In Probing and Waiting the scope's proposals are held. A scope that clears
// leaves a [Recovery], which cuts short the retry delays that it caused.
//
// An attempt that hangs has no result until it times out. Meanwhile [Slots]
// reasons in the same way about the attempts in flight.
package outage
