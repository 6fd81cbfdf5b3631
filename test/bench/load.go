package main

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// clients is enough callers to keep the API busy.
	clients = 64
	// maxOutstanding bounds a paced load's calls when the server falls behind.
	maxOutstanding = 2000
)

// together makes calls 0 to n-1 from so many callers, each as fast as it is
// answered, and stops at the first error.
func together(ctx context.Context, callers, n int, call func(ctx context.Context, i int) error) (time.Duration, error) {
	began := time.Now()
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range callers {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := call(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	err := group.Wait()
	return time.Since(began), err
}

// paced makes n calls at a mean rate, without waiting for answers, so that a
// slow server cannot slow the load that exposes it. The gaps are random, so
// that they cannot fall into step with a timer of the server's.
func paced(ctx context.Context, rate float64, n int, call func(ctx context.Context, i int) error) error {
	gaps := rand.New(rand.NewPCG(1, 2))
	group, calls := errgroup.WithContext(ctx)
	group.SetLimit(maxOutstanding)
	due := time.Now()
	for i := range n {
		due = due.Add(time.Duration(gaps.ExpFloat64() / rate * float64(time.Second)))
		if pause(calls, time.Until(due)) != nil {
			break
		}
		group.Go(func() error { return call(calls, i) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// oneByOne times n calls, with nothing else going on.
func oneByOne(ctx context.Context, n int, call func(ctx context.Context, i int) error) (durations, error) {
	took := make(durations, n)
	for i := range took {
		began := time.Now()
		if err := call(ctx, i); err != nil {
			return nil, err
		}
		took[i] = time.Since(began)
	}
	return took, nil
}

// until polls for a condition.
func until(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		if err := pause(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

type durations []time.Duration

// percentile is by nearest rank.
func (d durations) percentile(p float64) time.Duration {
	sorted := slices.Sorted(slices.Values(d))
	return sorted[int(math.Ceil(p/100*float64(len(sorted))))-1]
}

func (d durations) p50() quantity { return millis(d.percentile(50)) }
func (d durations) p99() quantity { return millis(d.percentile(99)) }
