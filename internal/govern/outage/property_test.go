package outage_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern/outage"
)

// traffic is the routes that a host's good proposals take.
type traffic struct{ sinks, kinds, tenants int }

func (w *world) someTraffic() traffic {
	return traffic{pick(w, 1, 2), pick(w, 1, 3, 40), pick(w, 1, 4, 5000)}
}

func (w *world) route(of traffic) outage.Route {
	return outage.Route{Sink: w.name("sink", of.sinks), Kind: w.name("kind", of.kinds), Tenant: w.name("tenant", of.tenants)}
}

// failing makes a number of tenants, kinds and sinks fail, each in one of the given ways and from a time of its own.
// It returns their arrivals: five a second each, which in all else look like the good traffic.
func (w *world) failing(count int, among traffic, ways ...answer) (arrivals func()) {
	type fault struct {
		part outage.Parts
		name string
		from time.Time
	}
	faults, answers := make([]fault, count), map[string]answer{}
	for i := range faults {
		f := fault{pick(w, outage.Tenant, outage.Tenant, outage.Kind, outage.Sink), fmt.Sprint("bad", i), w.now.Add(pick(w, 0, 0, 2*time.Second, 7*time.Second))}
		faults[i], answers[f.name] = f, pick(w, ways...)
		if f.part == outage.Sink && w.IntN(2) == 0 {
			answers[f.name] = refusesDial
		}
	}
	w.host = func(p *proposal) answer {
		for _, name := range []string{p.Sink, p.Kind, p.Tenant} {
			if a, fails := answers[name]; fails {
				return a
			}
		}
		return accepts
	}
	return func() {
		for _, f := range faults {
			if w.now.Before(f.from) || !w.perSecond(5) {
				continue
			}
			route := w.route(among)
			*map[outage.Parts]*string{outage.Sink: &route.Sink, outage.Kind: &route.Kind, outage.Tenant: &route.Tenant}[f.part] = f.name
			w.propose(route, false)
		}
	}
}

// runWithGood lets the good proposals of a busy host or a quiet one arrive beside the others.
func (w *world) runWithGood(length time.Duration, good traffic, others func()) {
	every := pick(w, step, 20*step, 9*time.Second)
	w.run(length, func() {
		if others(); (w.now.Sub(start)+step)%every == 0 {
			w.propose(w.route(good), true)
		}
	})
}

func TestFiveFaultsDelayNoGoodProposal(t *testing.T) {
	forSeeds(t, 40, func(w *world) {
		good := w.someTraffic()
		ways := pick(w, []answer{hangs}, []answer{answers429}, []answer{answers503, answers429, answers404, hangs})
		w.runWithGood(25*time.Second, good, w.failing(pick(w, 1, 3, 5, 5), good, ways...))
		w.wantGoodDeliveredWithin(2 * time.Second)
	})
}

func TestMoreFaultsDelayGoodProposalsByARoundOfProbes(t *testing.T) {
	forSeeds(t, 8, func(w *world) {
		good, faults := w.someTraffic(), 6+w.IntN(5)
		w.runWithGood(50*time.Second, good, w.failing(faults, good, answers503))
		// A round has a probe for each fault and one for the good proposal, and every other probe is the walk's.
		w.wantGoodDeliveredWithin(time.Duration(2*(faults+1)) * time.Second)
	})
}

func TestBurstThatHangsLeavesSlotsForOthers(t *testing.T) {
	forSeeds(t, 8, func(w *world) {
		good := w.someTraffic()
		w.host = func(p *proposal) answer { return map[bool]answer{true: accepts, false: hangs}[p.good] }
		for range 500 {
			route := w.route(good)
			route.Tenant = "bad"
			w.propose(route, false)
		}
		w.runWithGood(20*time.Second, good, func() {})
		w.wantGoodDeliveredWithin(2 * time.Second)
	})
}

func TestHealthyHostWithSomeSlowAnswersKeepsItsSlotsBusy(t *testing.T) {
	forSeeds(t, 5, func(w *world) {
		const length = 10 * time.Second
		routes, busy := w.someTraffic(), time.Duration(0)
		w.workers = w.workers[:1]
		w.host = func(*proposal) answer {
			takes := pick(w, 2*step, 4*step, 4*step, 4*step, 6*step, 40*step)
			busy += takes
			return answer{outcome: outage.Delivered, takes: takes}
		}
		for range 1000 {
			w.propose(w.route(routes), true)
		}
		w.run(length, nil)
		if inFlight := int(busy / length); inFlight < concurrency*3/4 {
			w.t.Errorf("%d attempts were in flight on average, with %+v", inFlight, routes)
		}
	})
}

// goDown gives a host a backlog and a steady flow, and returns the flow.
func (w *world) goDown(failure answer) (arrivals func()) {
	routes := w.someTraffic()
	w.backoff, w.host = pick(w, time.Second, time.Hour), func(*proposal) answer { return failure }
	for range pick(w, 0, 10, 500) {
		w.propose(w.route(routes), true)
	}
	return func() {
		if w.perSecond(20) {
			w.propose(w.route(routes), true)
		}
	}
}

func TestHostThatIsDownGetsFewRequestsAndThenItsWholeBacklog(t *testing.T) {
	forSeeds(t, 12, func(w *world) {
		arrivals := w.goDown(pick(w, answers503, refusesDial, hangs))
		w.run(35*time.Second, arrivals)
		settled := w.now
		w.run(10*time.Second, arrivals)
		if got := w.requestsSince(settled); got > 10*(outage.MaxProbes+1) || w.stored.Down() == nil {
			w.t.Errorf("the host got %d requests in 10 s, and counts as down: %t", got, w.stored.Down() != nil)
		}

		w.host = func(*proposal) answer { return accepts }
		back := w.now
		w.run(timeout+10*time.Second, nil)
		if len(w.waiting) > 0 || w.stored.HoldsAny() {
			w.t.Errorf("%d proposals still wait %s after the host's return", len(w.waiting), w.now.Sub(back))
		}
	})
}

func TestQuietHostsReturnIsNoticedOnceSixProposalsWait(t *testing.T) {
	forSeeds(t, 12, func(w *world) {
		routes := w.someTraffic()
		w.backoff, w.host = time.Hour, func(*proposal) answer { return answers503 }
		for range outage.MaxFaults + 1 + w.IntN(5) {
			w.propose(w.route(routes), true)
		}
		w.run(20*time.Second, nil)
		w.host = func(*proposal) answer { return accepts }
		w.run(5*time.Second, nil)
		if len(w.waiting) > 0 {
			w.t.Errorf("%d proposals still wait", len(w.waiting))
		}
	})
}

func TestQuietHostsReturnIsNoticedHoweverFewProposalsWait(t *testing.T) {
	forSeeds(t, 12, func(w *world) {
		routes, waiting := w.someTraffic(), 1+w.IntN(outage.MaxFaults)
		w.backoff, w.host = time.Hour, func(*proposal) answer { return answers503 }
		for range waiting {
			w.propose(w.route(routes), true)
		}
		w.run(time.Minute+time.Duration(w.IntN(10))*time.Second, nil)
		if checks := w.requestsSince(start) - waiting; checks > 7 {
			w.t.Errorf("the host got %d more requests in about a minute", checks)
		}
		w.host = func(*proposal) answer { return accepts }
		w.run(15*time.Second, nil)
		if len(w.waiting) > 0 {
			w.t.Errorf("%d of %d proposals still wait", len(w.waiting), waiting)
		}
	})
}

func TestHostThatAsksToBeLeftAloneIsUntilItHasANewURL(t *testing.T) {
	forSeeds(t, 8, func(w *world) {
		arrivals := w.goDown(answers429)
		w.run(10*time.Second, arrivals)
		asked, settled := map[outage.Route]bool{}, w.now
		for _, p := range w.all {
			asked[p.Route] = asked[p.Route] || p.requests > 0
		}
		w.host = func(p *proposal) answer {
			if p.probe && asked[p.Route] {
				w.t.Errorf("%+v got a probe within its Retry-After", p.Route)
			}
			asked[p.Route] = true
			return answers429
		}
		w.run(20*time.Second, arrivals)
		if got := w.requestsSince(settled); got > 20*(outage.MaxProbes+1) {
			w.t.Errorf("the host got %d requests in 20 s", got)
		}
		w.host = func(*proposal) answer { return accepts }
		w.stored.Reset(w.now)
		w.run(10*time.Second, nil)
		if len(w.waiting) > 0 {
			w.t.Errorf("%d proposals still wait", len(w.waiting))
		}
	})
}

func TestTenantsThatAskToWaitSpeakOnlyForThemselves(t *testing.T) {
	forSeeds(t, 12, func(w *world) {
		tenants, kinds := pick(w, 1, 6, 12), pick(w, 1, 6)
		// A moment of refused connections holds the whole sink, so that every answer from then on is a probe's.
		w.host = func(p *proposal) answer {
			if w.now.Sub(start) < pick(w, 0, 1500*time.Millisecond) {
				return refusesDial
			}
			return map[bool]answer{true: accepts, false: answers429}[p.good]
		}
		for i := range tenants * kinds {
			w.propose(outage.Route{Kind: fmt.Sprint("kind", i/tenants), Tenant: fmt.Sprint("bad", i%tenants)}, false)
		}
		w.run(20*time.Second, nil)
		w.propose(outage.Route{Kind: "kind0", Tenant: "good"}, true)
		w.run(4*time.Second, nil)
		w.wantGoodDeliveredWithin(3 * time.Second)
	})
}

func TestHangingTenantsGetNoReservedSlotsAfterTheirTimeouts(t *testing.T) {
	forSeeds(t, 10, func(w *world) {
		tenants := pick(w, 3, 5)
		w.workers = w.workers[:1]
		w.host = func(p *proposal) answer { return map[bool]answer{true: accepts, false: hangs}[p.good] }
		w.run(50*time.Second, func() {
			w.propose(outage.Route{Kind: w.name("kind", 4), Tenant: w.name("bad", tenants)}, false)
			if w.perSecond(2) {
				w.propose(outage.Route{Kind: w.name("kind", 4), Tenant: w.name("good", 3)}, true)
			}
		})
		w.wantGoodDeliveredWithin(2 * time.Second)
	})
}

func TestProposalsThatAlwaysFailCostLittleAndHoldBackNothing(t *testing.T) {
	forSeeds(t, 16, func(w *world) {
		good, failure, count := traffic{1, 1, pick(w, 1, 3)}, pick(w, answers503, answers429), 1+w.IntN(outage.MaxFaults)
		if w.IntN(2) == 0 {
			failure, count = answers404, 100
		}
		w.host = func(p *proposal) answer { return map[bool]answer{true: accepts, false: failure}[p.good] }
		for range count {
			w.propose(w.route(good), false)
		}
		w.runWithGood(2*time.Minute, good, func() {
			if w.stored.HoldsAny() {
				w.t.Fatal("something is held")
			}
		})
		w.wantGoodDeliveredWithin(time.Second)
		limit := 9 // seven by their own backoff, and two that a delivery brought forward
		if failure == answers429 {
			limit = 1
		}
		for _, p := range w.all[:count] {
			if p.requests > limit {
				w.t.Fatalf("a proposal was sent %d times, want at most %d", p.requests, limit)
			}
		}
	})
}

func TestFirstDeliveryAfterAnHourOfRejectionsMakesTheBacklogDue(t *testing.T) {
	forSeeds(t, 6, func(w *world) {
		routes, broken := w.someTraffic(), true
		w.backoff = time.Hour
		w.host = func(p *proposal) answer {
			if broken && p.Sink == "sink0" {
				return answers404
			}
			return accepts
		}
		for range 100 {
			w.propose(w.route(routes), true)
			w.run(time.Second, nil)
			w.now = w.now.Add(35 * time.Second)
		}
		if len(w.stored.Troubles()) == 0 || w.stored.HoldsAny() {
			w.t.Error("want the sink named as rejecting, and nothing held")
		}

		broken = false
		w.propose(outage.Route{Sink: "sink0", Kind: "new", Tenant: "new"}, true)
		w.run(3*time.Second, nil)
		if len(w.waiting) > 0 {
			w.t.Errorf("%d proposals still wait", len(w.waiting))
		}
	})
}
