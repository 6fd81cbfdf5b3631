package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/sethvargo/go-retry"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/tonetify/govern/internal/batch"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/hostcall"
	"github.com/tonetify/govern/internal/ledger"
	"github.com/tonetify/govern/internal/postgres"
	"github.com/tonetify/govern/internal/registry"
	"github.com/tonetify/govern/internal/telemetry"
)

// An attempt is held in memory this long while the database is away, so that it need not be repeated.
const recordPatience = 5 * time.Minute

// made is an attempt that has been made and not yet recorded.
type made struct {
	govern.AttemptResult
	first      bool // the proposal's first since its delivery started
	hostDown   bool
	retryAfter time.Duration
}

// equip loads a proposal's content and returns its sink, if it has one.
func (w *Worker) equip(ctx context.Context, p *govern.Proposal) (*registry.Endpoint, error) {
	sink, err := w.Registry.Endpoint(ctx, p.Scope, p.HostVersion, govern.SinkBinding)
	if err != nil {
		return nil, fmt.Errorf("load the sink of proposal %s: %w", p.ID, err)
	}
	if err := w.Ledger.LoadContent(ctx, p); err != nil {
		return nil, fmt.Errorf("load proposal %s: %w", p.ID, err)
	}
	return sink, nil
}

// carryOver gives a fresh read the content of one that was equipped. It reports
// false if the host has changed between the two, so that the sink may have too.
func carryOver(equipped, fresh *govern.Proposal) bool {
	fresh.Content = equipped.Content
	return fresh.HostVersion == equipped.HostVersion
}

// attempt POSTs a proposal to its sink, and waits for nothing first. It returns nil if it made no attempt.
func (w *Worker) attempt(ctx context.Context, p *govern.Proposal, sink *registry.Endpoint) (*made, error) {
	started := time.Now()
	if !p.MayAttempt(started) {
		return nil, nil
	}
	m := &made{first: p.Delivery.Failures == 0}
	m.JobID = p.Delivery.JobID
	m.Attempt = govern.Attempt{ProposalID: p.ID, Number: p.Delivery.Attempts + 1, StartedAt: started.Truncate(time.Microsecond)}
	if sink == nil {
		m.Error = "the profile has no sink; import a registration with one"
	} else if err := w.post(ctx, p, sink, m); err != nil {
		return nil, err
	}
	took := time.Since(started)
	w.Metrics.AttemptDuration.Observe(took.Seconds())
	m.DurationMS = int(took.Milliseconds())
	if m.Error != "" {
		m.RetryAt = time.Now().Add(max(backoff(w.Config.RetryBase, w.Config.RetryMaxDelay, p.Delivery.Failures+1), m.retryAfter))
	}
	p.Content = govern.Content{} // the caller is about to give up the room for it
	return m, nil
}

func (w *Worker) post(ctx context.Context, p *govern.Proposal, sink *registry.Endpoint, m *made) error {
	// Once begun, an attempt runs to its own timeout: cutting it short would only make it a duplicate.
	ctx, span := w.Tracer.Start(telemetry.Continue(context.WithoutCancel(ctx), p.TraceParent), "deliver", trace.WithSpanKind(trace.SpanKindClient))
	defer span.End()
	header, err := hostcall.DeliveryHeader(sink.Target, p.ID, p.IdempotencyKey, m.Number, p.Body, m.StartedAt)
	if err != nil {
		return fmt.Errorf("sign proposal %s: %w", p.ID, err)
	}
	telemetry.Propagate(ctx, header)
	reply := w.Client.Post(ctx, sink.Target, header, p.Body, len(p.Body)+hostcall.ReplyAllowance)

	// A 4xx is retried too: a host in mid-deploy can answer 401 or 404, and refuses a proposal by reporting a fact.
	m.StatusCode, m.Error, m.Reply = reply.StatusCode, reply.Problem(), sink.Redactor.Excerpt(reply)
	m.hostDown, m.retryAfter = reply.Down(), min(reply.RetryAfter, w.Config.RetryMaxDelay)
	if reply.OK() {
		m.HostRef = reply.HostRef(sink.Redactor)
	}
	if span.IsRecording() {
		span.SetAttributes(attribute.String("govern.proposal_id", p.ID.String()),
			attribute.Int("govern.attempt", m.Number), attribute.Int("http.response.status_code", m.StatusCode))
		if m.Error != "" {
			span.SetStatus(codes.Error, m.Error)
		}
	}
	return nil
}

// record stores an attempt, and returns when its job should run again.
func (w *Worker) record(ctx context.Context, m *made) (again time.Time, _ error) {
	w.Metrics.Attempts.WithLabelValues(m.outcome()).Inc()
	update := ledger.Update{ID: m.ProposalID, Reach: govern.Everywhere, Unhurried: true, Decide: func(r *govern.Record, now time.Time) error {
		r.RecordAttempt(m.AttemptResult, now)
		return nil
	}}
	pauses := batch.RetryFor(recordPatience, retry.NewConstant(tick))
	proposal, err := retry.DoValue(context.WithoutCancel(ctx), pauses, func(ctx context.Context) (*govern.Proposal, error) {
		proposal, err := w.Ledger.Apply(ctx, update)
		if govern.CodeOf(postgres.Explain(err)) == govern.CodeUnavailable && w.stopping.Err() == nil {
			err = retry.RetryableError(err)
		}
		return proposal, err
	})
	if err != nil {
		return time.Time{}, fmt.Errorf("record attempt %d of proposal %s: %w", m.Number, m.ProposalID, err)
	}
	if proposal.Delivery.JobID != m.JobID {
		return time.Time{}, nil
	}
	return proposal.Delivery.NextAttemptAt, nil
}

// outcome labels the attempt in the metrics.
func (m *made) outcome() string {
	switch {
	case m.hostDown:
		return "host_down"
	case m.Error != "":
		return "failed"
	}
	return "delivered"
}
