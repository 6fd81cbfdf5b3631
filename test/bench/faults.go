package main

import (
	"context"
	"time"
)

// usualRate is a load, in proposals a second, at which nothing should queue.
const usualRate = 200

func neighbour(ctx context.Context, r *rig) error {
	if _, err := r.warmWorker(ctx); err != nil {
		return err
	}
	usual, err := r.latencies(ctx, usualRate, r.scaled(2000), r.host)
	if err != nil {
		return err
	}

	hanging, err := r.register(ctx, "hanging", r.newSink())
	if err != nil {
		return err
	}
	hanging.sink.behave(behaviour{delay: forever})
	if _, err := r.create(ctx, hanging, r.scaled(20_000)); err != nil {
		return err
	}
	// Long enough to take in the moment when the hanging attempts time out.
	beside, err := r.latencies(ctx, usualRate, r.scaled(3200), r.host)
	if err != nil {
		return err
	}
	r.record("create to sink, p50", usual.p50(), noTarget)
	r.record("create to sink, p99", usual.p99(), noTarget)
	r.record("p99 beside the hanging host, against usual", beside.p99().over(usual.p99()), atMost(2))
	return nil
}

// outage puts every proposal's own retry ten minutes away, as a long outage
// would, so that only the host's recovery can bring the backlog in.
func outage(ctx context.Context, r *rig) error {
	sink := r.host.sink
	sink.behave(behaviour{down: true})
	backlog := r.scaled(5000)
	if _, err := r.startWorker(ctx, "GOVERN_RETRY_BASE=10m"); err != nil {
		return err
	}
	if _, err := r.create(ctx, r.host, backlog); err != nil {
		return err
	}
	if err := pause(ctx, 2*time.Second); err != nil {
		return err
	}
	r.record("requests before the host is known to be down", count(sink.counted().requests), noTarget)
	probes, err := sink.rate(ctx, r.scaledTime(10*time.Second), func(t tally) int { return t.requests })
	if err != nil {
		return err
	}
	r.record("requests from one worker while it is down", probes, atMost(1.5))

	sink.behave(behaviour{})
	back := time.Now()
	if err := sink.awaitDelivered(ctx, 1); err != nil {
		return err
	}
	r.record("from its return to the first delivery", seconds(time.Since(back)), noTarget)
	if err := sink.awaitDelivered(ctx, backlog); err != nil {
		return err
	}
	r.record("from its return to the last delivery", seconds(time.Since(back)), atMost(15))
	return nil
}

// takeover kills the first worker to have started, which is River's leader.
func takeover(ctx context.Context, r *rig) error {
	const inFlight = 32
	doomed, err := r.warmWorker(ctx, busyHost) // so that they all start, even if the first are stuck by then
	if err != nil {
		return err
	}
	sink := r.host.sink
	before := sink.counted()
	sink.behave(behaviour{delay: forever})
	if _, err := r.create(ctx, r.host, inFlight); err != nil {
		return err
	}
	if err := sink.await(ctx, func(t tally) bool { return t.requests >= before.requests+inFlight }); err != nil {
		return err
	}
	if _, err := r.startWorker(ctx); err != nil {
		return err
	}
	// A worker that has only just connected holds back from rescuing.
	if err := pause(ctx, 5*time.Second); err != nil {
		return err
	}

	sink.behave(behaviour{})
	doomed.kill()
	killed := time.Now()
	if err := sink.awaitDelivered(ctx, before.delivered+inFlight); err != nil {
		return err
	}
	r.record("from the kill until its attempts are all repeated", seconds(time.Since(killed)), atMost(5))
	return nil
}
