package delivery

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres"
	"github.com/tonetify/govern/internal/queue"
)

const (
	// A job that has waited this long for its turn goes back to the queue, where another worker may be free.
	turnPatience = 5 * time.Second

	// A proposal read longer ago than this is read again before its attempt: it may have been withdrawn.
	freshness = 50 * time.Millisecond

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
	readAt := time.Now()
	proposal, again, err := w.load(ctx, job)
	if proposal == nil {
		return again, err
	}
	endTurn, ok := w.awaitTurn(gate, proposal.Size)
	if !ok {
		return time.Now(), nil
	}
	defer endTurn()
	if time.Since(readAt) > freshness {
		if proposal, again, err = w.load(ctx, job); proposal == nil {
			return again, err
		}
	}
	if !gate.enter() {
		return time.Now(), nil
	}
	made, err := w.attempt(ctx, proposal)
	gate.leave(made, time.Now())
	endTurn()
	if made == nil {
		return time.Time{}, err
	}
	return w.record(ctx, made)
}

// load returns the job's proposal if it is to be attempted now, and otherwise when to look again.
func (w *Worker) load(ctx context.Context, job queue.Job) (_ *govern.Proposal, again time.Time, _ error) {
	proposal, err := w.Ledger.Read(ctx, govern.Everywhere, job.ProposalID)
	switch now := time.Now(); {
	case govern.CodeOf(err) == govern.CodeNotFound:
		return nil, time.Time{}, nil
	case err != nil || proposal.Delivery.JobID != job.ID || !proposal.MayAttempt(now):
		return nil, time.Time{}, err
	case proposal.Delivery.State == govern.DeliveryRetrying && proposal.Delivery.NextAttemptAt.After(now):
		return nil, proposal.Delivery.NextAttemptAt, nil
	}
	return proposal, time.Time{}, nil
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
	ctx, cancel := context.WithTimeout(w.stopping, turnPatience)
	defer cancel()
	for _, c := range claims {
		if c.from.Acquire(ctx, c.amount) != nil {
			end()
			return nil, false
		}
		held++
	}
	return end, true
}
