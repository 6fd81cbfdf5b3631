package delivery

import (
	"context"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/queue"
)

const (
	// A proposal read longer ago than this is read again before its attempt: it may have been withdrawn.
	maxReadAge = 50 * time.Millisecond

	// A read begun by expect is used only if the job arrives this soon after, as it
	// does when the host's queue is already running.
	maxEarlyReadAge = 5 * time.Millisecond
)

// loaded is a proposal that is to be attempted now.
type loaded struct {
	*govern.Proposal
	readAt time.Time
}

func (l *loaded) olderThan(age time.Duration) bool { return time.Since(l.readAt) > age }

// earlyRead is a read of a proposal that began before its job came.
type earlyRead struct {
	proposalID uuid.UUID
	began      time.Time
	result     func() (*govern.Proposal, error)
}

// expect reads a proposal while River claims its job, which saves a round trip. Only the latest is kept.
func (w *Worker) expect(ctx context.Context, proposalID uuid.UUID) {
	early := &earlyRead{proposalID, time.Now(), sync.OnceValues(func() (*govern.Proposal, error) {
		return w.Ledger.Read(ctx, govern.Everywhere, proposalID)
	})}
	w.expected.Store(early)
	go early.result() //nolint:errcheck // takeExpected asks for it
}

// takeExpected returns the job's proposal if it was read early and is due. That read
// may be older than the job, so it can start a first attempt but never end a job.
func (w *Worker) takeExpected(job queue.Job, now time.Time) *loaded {
	early := w.expected.Load()
	if early == nil || early.proposalID != job.ProposalID || !job.First || !w.expected.CompareAndSwap(early, nil) {
		return nil
	}
	if proposal, err := early.result(); err == nil {
		if due, _ := dueFor(job, proposal, now); due {
			return &loaded{proposal, early.began}
		}
	}
	return nil
}

// loadIfDue returns the job's proposal if it is to be attempted now, and otherwise what becomes of the job.
func (w *Worker) loadIfDue(ctx context.Context, job queue.Job) (*loaded, queue.Next, error) {
	if proposal := w.takeExpected(job, w.DB.Clock.Now()); proposal != nil && !proposal.olderThan(maxEarlyReadAge) {
		return proposal, queue.Next{}, nil
	}
	readAt := time.Now()
	proposal, err := w.Ledger.Read(ctx, govern.Everywhere, job.ProposalID)
	if govern.CodeOf(err) == govern.CodeNotFound {
		return nil, queue.Done(), nil
	}
	if err != nil {
		return nil, queue.Next{}, err
	}
	if due, next := dueFor(job, proposal, w.DB.Clock.Now()); !due {
		return nil, next, nil
	}
	return &loaded{proposal, readAt}, queue.Next{}, nil
}

// dueFor reports whether the job is to attempt its proposal now, and otherwise what becomes of the job.
func dueFor(job queue.Job, p *govern.Proposal, now time.Time) (due bool, otherwise queue.Next) {
	switch {
	case p.Delivery.JobID != job.ID || !p.MayAttempt(now):
		return false, queue.Done()
	case p.Delivery.State == govern.DeliveryRetrying && p.Delivery.NextAttemptAt.After(now):
		return false, queue.AgainIn(p.Delivery.NextAttemptAt.Sub(now))
	}
	return true, queue.Next{}
}
