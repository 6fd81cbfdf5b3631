package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"syscall"
	"time"
)

// waiters parks agents on one API, and decides their proposals through another.
func waiters(ctx context.Context, r *rig) error {
	proposals, err := r.create(ctx, r.host, r.scaled(5000))
	if err != nil {
		return err
	}
	api, err := r.startAPI(ctx)
	if err != nil {
		return err
	}
	answers, err := r.park(ctx, api, proposals)
	if err != nil {
		return err
	}
	memory, err := api.peakMemory()
	if err != nil {
		return err
	}
	r.record(fmt.Sprintf("api's peak memory with %d waiters", len(proposals)), memory, atMost(200))
	if err := r.recordConnections(ctx, api); err != nil {
		return err
	}

	// The clock starts before the callback, so the figure includes its commit.
	woken, err := oneByOne(ctx, min(100, len(proposals)/2), func(ctx context.Context, i int) error {
		if err := r.callBack(ctx, r.host, proposals[i], "accepted"); err != nil {
			return err
		}
		return <-answers[i]
	})
	if err != nil {
		return err
	}
	r.record("from a callback to its waiter's answer, p50", woken.p50(), noTarget)
	r.record("from a callback to its waiter's answer, p99", woken.p99(), atMost(100))

	asked := time.Now()
	if err := api.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	<-api.exited
	r.record("shutdown with the rest still waiting", seconds(time.Since(asked)), atMost(2))
	return nil
}

// park starts a wait on each proposal, and checks that all are still held.
func (r *rig) park(ctx context.Context, api *process, proposals []proposal) ([]chan error, error) {
	answers := make([]chan error, len(proposals))
	if err := paced(ctx, 1000, len(proposals), func(_ context.Context, i int) error {
		answers[i] = make(chan error, 1)
		wait := request{method: http.MethodGet, url: api.url + proposals[i].path() + "?wait=60", key: r.agentKey}
		go func() { answers[i] <- r.send(ctx, wait) }()
		return nil
	}); err != nil {
		return nil, err
	}
	if err := pause(ctx, 2*time.Second); err != nil {
		return nil, err
	}
	for _, answer := range answers {
		select {
		case err := <-answer:
			return nil, errors.Join(errors.New("a wait ended with nothing decided"), err)
		default:
		}
	}
	return answers, nil
}
