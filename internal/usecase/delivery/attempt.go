package delivery

import (
	"context"
	"errors"
	"fmt"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/outage"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/queue"
	"github.com/tonetify/govern/internal/usecase/registry"
)

// attempt is one run of a job: load, wait for a turn, POST, record. No connection is held across the POST.
// A probe is a job like any other, so a proposal, which has one job, never has two attempts in flight.
func (w *Worker) attempt(ctx context.Context, job queue.Job) (queue.Next, error) {
	p, next, err := w.loadIfDue(ctx, job)
	if p == nil {
		return next, err
	}
	sink, err := w.Registry.Endpoint(ctx, p.Scope, p.HostVersion, govern.SinkBinding)
	if err != nil {
		return queue.Next{}, fmt.Errorf("load the sink of proposal %s: %w", p.ID, err)
	}

	gate, route, probe := w.gates.of(job.HostID), routeOf(p.Proposal, sink), false
	if gate.holds(route) {
		if probe, err = w.probeChecks.Do(ctx, job); err != nil {
			return queue.Next{}, fmt.Errorf("look up the probes of host %d: %w", job.HostID, err)
		}
		if !probe {
			return w.hold(ctx, job)
		}
	}

	endTurn, err := w.awaitTurn(gate.turns, route, p.Size, probe)
	if errors.Is(err, errBlocked) {
		return w.hold(ctx, job)
	}
	if err != nil {
		return queue.AgainIn(0), nil // another worker may be free
	}
	defer endTurn()
	if err := w.Ledger.LoadContent(ctx, p.Proposal); err != nil {
		return queue.Next{}, fmt.Errorf("load proposal %s: %w", p.ID, err)
	}

	// During any of those waits the proposal may have been withdrawn, its sink changed, or its route held.
	if p.olderThan(maxReadAge) {
		stale := p
		if p, next, err = w.loadIfDue(ctx, job); p == nil {
			return next, err
		}
		if p.HostVersion != stale.HostVersion {
			return queue.AgainIn(0), nil
		}
		p.Content = stale.Content
	}
	now := w.DB.Clock.Now()
	if !p.MayAttempt(now) {
		return queue.Done(), nil
	}
	if !gate.admits(route, probe, now) {
		endTurn()
		return w.hold(ctx, job)
	}

	sent, err := w.send(ctx, p.Proposal, sink, now)
	if err != nil {
		return queue.Next{}, err
	}
	sent.result.Route, sent.result.Probe = route, probe
	gate.observe(sent.result)
	p.Content = govern.Content{} // endTurn releases the memory reserved for it
	endTurn()

	// A probe that finds the host still down says nothing about its proposal, whose record is left alone.
	if probe && !sent.result.Outcome.Answered() {
		w.Metrics.FailedProbes.Inc()
		return w.hold(ctx, job)
	}
	return w.record(ctx, sent)
}

func routeOf(p *govern.Proposal, sink *registry.Endpoint) outage.Route {
	route := outage.Route{Kind: p.Kind, Tenant: p.HostTenant}
	if sink != nil {
		route.Sink = sink.Target.URL
	}
	return route
}

// hold marks a delivery as held and ends its job. It costs nothing until a review of its host gives it a new job.
func (w *Worker) hold(ctx context.Context, job queue.Job) (queue.Next, error) {
	held, err := w.holds.Do(ctx, postgres.JobRef{ProposalID: job.ProposalID, JobID: job.ID})
	if err != nil {
		return queue.Next{}, fmt.Errorf("hold proposal %s: %w", job.ProposalID, err)
	}
	if !held { // its row is locked, or it has another job
		return queue.AgainIn(tick), nil
	}
	return queue.Done(), nil
}
