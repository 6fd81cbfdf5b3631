package main

import (
	"context"
	"time"
)

// vitals is what should not drift under a constant load.
type vitals struct {
	p50, p99, api, worker, queue quantity
}

// steady compares the last minute with the second, when everything has warmed.
func steady(ctx context.Context, r *rig) error {
	const (
		rate    = 1000
		minutes = 10
		drift   = 1.25
	)
	worker, err := r.warmWorker(ctx, busyHost)
	if err != nil {
		return err
	}
	var history [minutes]vitals
	began, perMinute := time.Now(), r.scaled(60*rate)
	for minute := range history {
		took, err := r.latencies(ctx, rate, perMinute, r.host)
		if err != nil {
			return err
		}
		v, err := r.vitals(ctx, worker, took)
		if err != nil {
			return err
		}
		progress("%d/%d: p50 %s, p99 %s, api %s, worker %s, queue table %s", minute+1, minutes, v.p50, v.p99, v.api, v.worker, v.queue)
		history[minute] = v
	}
	second, last := history[1], history[minutes-1]
	r.record("rate kept up", perSecond(minutes*perMinute, time.Since(began)), atLeast(0.98*rate))
	r.record("last minute's p50", last.p50, noTarget)
	r.record("last minute's p99", last.p99, noTarget)
	r.record("p50, last minute against second", last.p50.over(second.p50), atMost(drift))
	r.record("p99, last minute against second", last.p99.over(second.p99), atMost(drift))
	r.record("api's memory, last minute against second", last.api.over(second.api), atMost(drift))
	r.record("worker's memory, last minute against second", last.worker.over(second.worker), atMost(drift))
	r.record("queue table, last minute against second", last.queue.over(second.queue), atMost(drift))
	return nil
}

func (r *rig) vitals(ctx context.Context, worker *process, took durations) (v vitals, err error) {
	v.p50, v.p99 = took.p50(), took.p99()
	if v.api, err = r.api.memory(); err != nil {
		return v, err
	}
	if v.worker, err = worker.memory(); err != nil {
		return v, err
	}
	queue, err := r.number(ctx, "SELECT pg_total_relation_size('river_job')")
	v.queue = mebibytes(queue)
	return v, err
}
