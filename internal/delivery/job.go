package delivery

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tonetify/govern/internal/postgres"
	"github.com/tonetify/govern/internal/queue"
)

const (
	// A job that has waited this long for its turn goes back to the queue, where another worker may be free.
	turnPatience = 5 * time.Second

	// Large bodies in flight. One host can take only part, so one that hangs leaves room for the others.
	workerBytes = 96 << 20
	hostBytes   = 24 << 20
)

// work is one run of a job: load, wait for a turn, POST, record. No connection is held across the POST.
func (w *Worker) work(ctx context.Context, job queue.Job) (again time.Time, _ error) {
	gate := w.gates.of(job.HostID)
	if gate.isDown() {
		// The host's queue is about to stop. Until it does, this keeps it from churning through the backlog.
		select {
		case <-time.After(probeInterval):
		case <-w.stopping.Done():
		}
		return time.Now(), nil
	}
	proposal, again, err := w.load(ctx, job)
	if proposal == nil {
		return again, err
	}
	endTurn, ok := w.awaitTurn(gate, proposal.Size)
	if !ok {
		return time.Now(), nil
	}
	defer endTurn()
	sink, err := w.equip(ctx, proposal.Proposal)
	if err != nil {
		return time.Time{}, err
	}
	// After every wait, since the proposal may have been withdrawn during any of them.
	if proposal.olderThan(freshness) {
		equipped := proposal.Proposal
		if proposal, again, err = w.load(ctx, job); proposal == nil {
			return again, err
		}
		if !carryOver(equipped, proposal.Proposal) {
			return time.Now(), nil
		}
	}
	if !gate.enter() {
		return time.Now(), nil
	}
	made, err := w.attempt(ctx, proposal.Proposal, sink)
	gate.leave(made, time.Now())
	endTurn()
	if made == nil {
		return time.Time{}, err
	}
	return w.record(ctx, made)
}

// awaitTurn waits for one of the host's slots, and for memory if the body is large. End may be called twice.
func (w *Worker) awaitTurn(gate *gate, size int) (end func(), ok bool) {
	type claim struct {
		from   *semaphore.Weighted
		amount int64
	}
	claims := []claim{{gate.slots, 1}}
	if size > postgres.InlineBytes {
		claims = append(claims, claim{gate.memory, int64(size)}, claim{w.memory, int64(size)})
	}
	held := 0
	end = func() {
		for ; held > 0; held-- {
			claims[held-1].from.Release(claims[held-1].amount)
		}
	}
	giveUp := time.Now().Add(turnPatience)
	acquire := func(c claim) bool {
		if c.from.TryAcquire(c.amount) { // which needs no timer
			return true
		}
		ctx, cancel := context.WithDeadline(w.stopping, giveUp)
		defer cancel()
		return c.from.Acquire(ctx, c.amount) == nil
	}
	for _, c := range claims {
		if w.stopping.Err() != nil || !acquire(c) {
			end()
			return nil, false
		}
		held++
	}
	return end, true
}
