package main

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
)

func massExpiry(ctx context.Context, r *rig) error {
	if _, err := r.warmWorker(ctx); err != nil {
		return err
	}
	n := r.scaled(100_000)
	if err := r.storeOverdue(ctx, n); err != nil {
		return err
	}
	var took time.Duration
	var deliveries durations
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		took, err = r.awaitExpiry(ctx)
		return err
	})
	group.Go(func() (err error) {
		deliveries, err = r.latencies(ctx, usualRate, r.scaled(1600), r.host)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	r.record(fmt.Sprintf("expiring %d", n), seconds(took), noTarget)
	r.record("create to sink meanwhile, p50", deliveries.p50(), noTarget)
	r.record("create to sink meanwhile, slowest", millis(deliveries.percentile(100)), atMost(1000))
	return nil
}

// storeOverdue makes n delivered proposals fall due for expiry as it returns.
func (r *rig) storeOverdue(ctx context.Context, n int) error {
	originals, err := r.create(ctx, r.host, 1)
	if err != nil {
		return err
	}
	if err := r.awaitRecorded(ctx); err != nil {
		return err
	}
	return r.clone(ctx, originals, n, time.Minute, overrides{"expires_at": "c.at", "due_at": "c.at"})
}

// awaitExpiry is how long the worker takes to deal with all that is due. The
// clock starts when it does, since the wait for its next tick is luck.
func (r *rig) awaitExpiry(ctx context.Context) (time.Duration, error) {
	var began, first time.Time
	err := until(ctx, func() (done bool, err error) {
		var oldest time.Time
		const query = "SELECT least(min(due_at), now()), coalesce(min(due_at) > now(), true) FROM proposal_states"
		err = r.db.QueryRow(ctx, query).Scan(&oldest, &done)
		if first.IsZero() || oldest.Equal(first) {
			began, first = time.Now(), oldest
		}
		return done, err
	})
	return time.Since(began), err
}
