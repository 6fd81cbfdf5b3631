package outage_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern/outage"
)

const (
	step                  = 50 * time.Millisecond
	timeout               = 15 * time.Second
	concurrency           = 32
	maxWaitingBehindStuck = 96
)

var start = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// answer is how the simulated host deals with a request.
type answer struct {
	outcome    outage.Outcome
	retryAfter time.Duration
	takes      time.Duration
}

var (
	accepts     = answer{outcome: outage.Delivered, takes: 2 * step}
	answers503  = answer{outcome: outage.Unavailable}
	answers429  = answer{outcome: outage.Unavailable, retryAfter: time.Hour}
	answers404  = answer{outcome: outage.Rejected}
	hangs       = answer{outcome: outage.Unavailable, takes: timeout}
	refusesDial = answer{outcome: outage.Unreachable}
)

type proposal struct {
	outage.Retry
	created, delivered    time.Time
	requests, failures    int
	inFlight, probe, good bool
}

type worker struct {
	view     *outage.Host
	slots    outage.Slots
	unshared []outage.Result
	crowd    int // jobs that wait for a slot in this step
}

type request struct {
	*proposal
	by     *worker
	slot   *outage.Slot
	result outage.Result
}

// world is one host, its queue and its workers, which use the state machine as package delivery
// does: each acts on its own view, shares its results twice a second, and one reviews every second.
type world struct {
	*rand.Rand
	t       *testing.T
	now     time.Time
	host    func(*proposal) answer
	backoff time.Duration // a proposal's first retry delay

	stored       outage.Host
	workers      []*worker
	all, waiting []*proposal
	inFlight     []request
	requests     []time.Time
	jobs         int64
}

// forSeeds runs a scenario in worlds with one to four workers.
func forSeeds(t *testing.T, seeds uint64, scenario func(*world)) {
	t.Helper()
	t.Parallel()
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, now: start, backoff: time.Second}
			for range 1 + w.IntN(4) {
				w.workers = append(w.workers, &worker{view: &outage.Host{}, slots: outage.Slots{Limit: concurrency}})
			}
			scenario(w)
		})
	}
}

func pick[T any](w *world, among ...T) T { return among[w.IntN(len(among))] }

func (w *world) name(prefix string, among int) string { return fmt.Sprint(prefix, w.IntN(among)) }

// perSecond reports whether something that happens at the given rate happens in this step.
func (w *world) perSecond(rate float64) bool { return w.Float64() < rate*step.Seconds() }

func (w *world) propose(route outage.Route, good bool) {
	p := &proposal{created: w.now, good: good}
	p.Route, p.ProposalID = route, nthID(len(w.all))
	w.all, w.waiting = append(w.all, p), append(w.waiting, p)
	w.newJob(p)
}

func nthID(n int) (id uuid.UUID) {
	binary.BigEndian.PutUint64(id[:], uint64(n+1))
	return id
}

func (w *world) newJob(p *proposal) {
	if p.inFlight {
		w.t.Fatal("a proposal got a new job while its attempt was in flight")
	}
	w.jobs++
	p.JobID, p.Held, p.NextAttempt = w.jobs, false, w.now
}

// run lets time pass. Arrivals, if there are any, is called at each step.
func (w *world) run(length time.Duration, arrivals func()) {
	for end := w.now.Add(length); w.now.Before(end); w.now = w.now.Add(step) {
		if arrivals != nil {
			arrivals()
		}
		w.inFlight = slices.DeleteFunc(w.inFlight, w.finish)
		w.waiting = slices.DeleteFunc(w.waiting, func(p *proposal) bool { return !p.delivered.IsZero() })
		if age := w.now.Sub(start); age%(time.Second/2) == 0 {
			w.share()
			if age%time.Second == 0 || w.stored.ProbeAll {
				w.review()
			}
		}
		for _, worker := range w.workers {
			worker.crowd = 0
		}
		for _, p := range w.waiting {
			if !p.Held && !p.inFlight && !p.NextAttempt.After(w.now) {
				w.attempt(p, pick(w, w.workers...))
			}
		}
	}
}

func (w *world) attempt(p *proposal, by *worker) {
	probe := p.probe && by.view.Holds(p.Route)
	if by.view.Holds(p.Route) && (!probe || by.view.AskedToWait(p.Route, w.now)) {
		p.Held, p.probe = true, false
		return
	}
	slot := by.slots.Take(p.Route, w.now)
	if slot == nil {
		if by.crowd++; (probe || by.crowd > maxWaitingBehindStuck) && by.slots.Blocked(p.Route, w.now) {
			p.Held, p.probe = true, false
		}
		return
	}
	a := w.host(p)
	p.inFlight, p.probe = true, false
	p.requests++
	w.requests = append(w.requests, w.now)
	w.inFlight = append(w.inFlight, request{p, by, slot, outage.Result{
		Route: p.Route, ProposalID: p.ProposalID, Retry: p.failures > 0, Probe: probe,
		Outcome: a.outcome, RetryAfter: a.retryAfter, StartedAt: w.now, EndedAt: w.now.Add(max(a.takes, step)),
	}})
}

func (w *world) finish(r request) (ended bool) {
	if r.result.EndedAt.After(w.now) {
		return false
	}
	r.inFlight = false
	r.by.slots.Free(r.slot)
	r.by.slots.Observe(r.result, w.now)
	r.by.view.Observe(r.result)
	r.by.unshared = append(r.by.unshared, r.result)
	switch {
	case r.result.Outcome == outage.Delivered:
		r.delivered = w.now
	case r.result.Probe && !r.result.Outcome.Answered():
		r.Held = true
	default:
		if r.failures == 0 {
			r.FirstFailure = w.now
		}
		r.LastAttempt, r.NotBefore = r.result.StartedAt, w.now.Add(r.result.RetryAfter)
		r.NextAttempt = w.now.Add(max(min(w.backoff<<min(r.failures, 12), time.Hour), r.result.RetryAfter))
		r.failures++
	}
	return true
}

func (w *world) share() {
	for _, worker := range w.workers {
		for _, result := range worker.unshared {
			w.stored.Observe(result)
		}
		worker.unshared = nil
	}
	view := w.stored
	for _, worker := range w.workers {
		view.Recoveries, view.Streaks = slices.Clone(w.stored.Recoveries), nil
		for _, s := range w.stored.Streaks {
			copied := *s
			copied.Unavailable, copied.Rejected = slices.Clone(s.Unavailable), slices.Clone(s.Rejected)
			view.Streaks = append(view.Streaks, &copied)
		}
		*worker.view = view
	}
}

func (w *world) review() {
	w.stored.Advance(w.now, 2*timeout)
	var candidates []outage.Candidate
	for _, p := range w.waiting {
		if p.Held || p.MayProbe(w.now) {
			candidates = append(candidates, p.Candidate)
		}
	}
	probes, by := w.stored.ChooseProbes(candidates, w.now), pick(w, w.workers...)
	for _, p := range w.waiting {
		p.probe = slices.ContainsFunc(probes, func(c outage.Candidate) bool { return c.ProposalID == p.ProposalID })
		free := p.Held && !by.view.Holds(p.Route) && !by.slots.Blocked(p.Route, w.now)
		if p.probe || free || !p.Held && w.stored.Recoveries.Wake(p.Retry, w.now) {
			w.newJob(p)
		}
	}
	w.stored.Recoveries.MarkApplied(w.stored.Recoveries)
}

// wantGoodDeliveredWithin checks every good proposal that has had that long.
func (w *world) wantGoodDeliveredWithin(limit time.Duration) {
	w.t.Helper()
	checked := 0
	for _, p := range w.all {
		if deadline := p.created.Add(limit); p.good && deadline.Before(w.now) {
			if checked++; p.delivered.IsZero() || p.delivered.After(deadline) {
				troubles, _ := json.Marshal(w.stored.Troubles())
				w.t.Fatalf("%+v, made at %s, was not delivered within %s by %d workers; the troubles are %.2000s",
					p.Route, p.created.Sub(start), limit, len(w.workers), troubles)
			}
		}
	}
	if checked == 0 {
		w.t.Fatal("there was no good proposal")
	}
}

func (w *world) requestsSince(since time.Time) int {
	first, _ := slices.BinarySearchFunc(w.requests, since, time.Time.Compare)
	return len(w.requests) - first
}
