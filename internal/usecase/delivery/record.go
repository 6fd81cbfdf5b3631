package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/sethvargo/go-retry"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/outage"
	"github.com/tonetify/govern/internal/platform/deadline"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/queue"
	"github.com/tonetify/govern/internal/usecase/ledger"
)

// While the database is unavailable, storing an attempt is retried for this long, so that the POST need not be repeated.
const recordTimeout = 5 * time.Minute

var outcomeLabels = map[outage.Outcome]string{
	outage.Delivered: "delivered", outage.Rejected: "failed", outage.Unavailable: "host_down", outage.Unreachable: "host_down",
}

// record stores an attempt, and says what becomes of its job. It waits for a database that is away, also while
// the worker stops: the runner bounds that wait, and giving up sooner would only have the attempt repeated.
func (w *Worker) record(ctx context.Context, sent *sentAttempt) (queue.Next, error) {
	w.Metrics.Attempts.WithLabelValues(outcomeLabels[sent.result.Outcome]).Inc()
	pauses := deadline.RetryFor(recordTimeout, retry.NewConstant(tick))
	p, err := retry.DoValue(context.WithoutCancel(ctx), pauses, func(ctx context.Context) (*govern.Proposal, error) {
		p, err := w.store(ctx, sent)
		if govern.CodeOf(postgres.Explain(err)) == govern.CodeUnavailable {
			err = retry.RetryableError(err)
		}
		return p, err
	})
	if err != nil {
		return queue.Next{}, fmt.Errorf("record attempt %d of proposal %s: %w", sent.record.Number, sent.record.ProposalID, err)
	}
	if p.Delivery.JobID != sent.record.JobID || !p.Delivery.Active() {
		return queue.Done(), nil
	}
	return queue.AgainIn(p.Delivery.NextAttemptAt.Sub(w.DB.Clock.Now())), nil
}

// store is safe to repeat.
func (w *Worker) store(ctx context.Context, sent *sentAttempt) (*govern.Proposal, error) {
	// Store Retry-After first. Otherwise a recovery could see the failed attempt without it, and retry too early.
	if r := sent.result; r.RetryAfter > 0 && r.Outcome != outage.Delivered {
		if err := w.DB.Hot.NoteRetryAfter(ctx, r.ProposalID, r.EndedAt.Add(r.RetryAfter)); err != nil {
			return nil, err
		}
	}
	return w.Ledger.Apply(ctx, ledger.Update{
		ID: sent.record.ProposalID, Reach: govern.Everywhere, Background: true,
		Decide: func(r *govern.Record, now time.Time) error {
			r.RecordAttempt(sent.record, now)
			return nil
		},
	})
}
