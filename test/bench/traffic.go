package main

import (
	"context"
	"time"
)

// quietAfter is when a worker counts as idle: a host's queue outlives its last proposal for a while.
const quietAfter = 15 * time.Second

// create makes n typical proposals for a host, as fast as the API takes them.
func (r *rig) create(ctx context.Context, h host, n int) ([]proposal, error) {
	made := make([]proposal, n)
	_, err := together(ctx, clients, n, func(ctx context.Context, i int) (err error) {
		made[i], err = r.propose(ctx, h, typicalPayload)
		return err
	})
	return made, err
}

// stream is the rate at which n proposals are created, delivered and recorded
// as delivered, spread over hosts that share one sink.
func (r *rig) stream(ctx context.Context, callers, n int, content payload, hosts ...host) (quantity, error) {
	sink := hosts[0].sink
	goal := sink.counted().delivered + n
	began := time.Now()
	if _, err := together(ctx, callers, n, func(ctx context.Context, i int) error {
		_, err := r.propose(ctx, hosts[i%len(hosts)], content)
		return err
	}); err != nil {
		return quantity{}, err
	}
	if err := sink.awaitDelivered(ctx, goal); err != nil {
		return quantity{}, err
	}
	err := r.awaitRecorded(ctx)
	return perSecond(n, time.Since(began)), err
}

// latencies times n proposals, made at a rate, from the start of each create to
// its arrival at the sink. They are spread over hosts that share one sink.
func (r *rig) latencies(ctx context.Context, rate float64, n int, hosts ...host) (durations, error) {
	sent, keys := make([]time.Time, n), make([]string, n)
	if err := paced(ctx, rate, n, func(ctx context.Context, i int) error {
		sent[i] = time.Now()
		p, err := r.propose(ctx, hosts[i%len(hosts)], typicalPayload)
		keys[i] = p.key
		return err
	}); err != nil {
		return nil, err
	}
	took := make(durations, n)
	for i, key := range keys {
		arrived, err := hosts[0].sink.arrival(ctx, key)
		if err != nil {
			return nil, err
		}
		took[i] = arrived.Sub(sent[i])
	}
	return took, nil
}

// warmWorker starts a worker and sends a little through it, so that no figure
// pays for opening connections and preparing statements.
func (r *rig) warmWorker(ctx context.Context, settings ...string) (*process, error) {
	worker, err := r.startWorker(ctx, settings...)
	if err != nil {
		return nil, err
	}
	_, err = r.stream(ctx, clients, 200, typicalPayload, r.host)
	return worker, err
}
