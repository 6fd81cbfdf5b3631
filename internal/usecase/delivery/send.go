package delivery

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/outage"
	"github.com/tonetify/govern/internal/platform/hostcall"
	"github.com/tonetify/govern/internal/platform/telemetry"
	"github.com/tonetify/govern/internal/usecase/registry"
)

// sentAttempt is an attempt that has ended and is not yet recorded.
type sentAttempt struct {
	record govern.AttemptResult // what it means for the proposal
	result outage.Result        // what it means for the host
}

// send POSTs a proposal to its sink, and waits for nothing first. An error means that nothing was sent.
func (w *Worker) send(ctx context.Context, p *govern.Proposal, sink *registry.Endpoint, now time.Time) (*sentAttempt, error) {
	record := govern.AttemptResult{
		JobID:   p.Delivery.JobID,
		Attempt: govern.Attempt{ProposalID: p.ID, Number: p.Delivery.Attempts + 1, StartedAt: now.Truncate(time.Microsecond)},
	}
	result := outage.Result{ProposalID: p.ID, Retry: p.Delivery.Failures > 0, StartedAt: now}
	began := time.Now()
	if sink == nil {
		result.Outcome, result.Error = outage.Rejected, "the profile has no sink; import a registration with one"
	} else {
		reply, err := w.post(ctx, p, sink, record.Number)
		if err != nil {
			return nil, err
		}
		result.Outcome, result.Error, result.RetryAfter = outcomeOf(reply), reply.Problem(), min(reply.RetryAfter, w.Config.RetryMaxDelay)
		record.StatusCode, record.Reply = reply.StatusCode, sink.Redactor.Excerpt(reply)
		if reply.OK() {
			record.HostRef = reply.HostRef(sink.Redactor)
		}
	}
	took := time.Since(began)
	w.Metrics.AttemptDuration.Observe(took.Seconds())
	result.EndedAt, record.DurationMS, record.Error = now.Add(took), int(took.Milliseconds()), result.Error
	if result.Outcome != outage.Delivered {
		// A 4xx is retried too: a host in mid-deploy can answer 401 or 404, and refuses a proposal by reporting a fact.
		record.RetryAt = result.EndedAt.Add(max(backoff(w.Config.RetryBase, w.Config.RetryMaxDelay, p.Delivery.Failures+1), result.RetryAfter))
	}
	return &sentAttempt{record, result}, nil
}

func (w *Worker) post(ctx context.Context, p *govern.Proposal, sink *registry.Endpoint, number int) (hostcall.Reply, error) {
	// Once begun, an attempt runs to its own timeout: cutting it short would only make it a duplicate.
	ctx, span := w.Tracer.Start(telemetry.Continue(context.WithoutCancel(ctx), p.TraceParent), "deliver", trace.WithSpanKind(trace.SpanKindClient))
	defer span.End()
	// The host checks the signature's time against its own clock, so the database's has no part in it.
	header, err := hostcall.DeliveryHeader(sink.Target, p.ID, p.IdempotencyKey, number, p.Body, time.Now())
	if err != nil {
		return hostcall.Reply{}, fmt.Errorf("sign proposal %s: %w", p.ID, err)
	}
	telemetry.Propagate(ctx, header)
	reply := w.Client.Post(ctx, sink.Target, header, p.Body, len(p.Body)+hostcall.ReplyAllowance)
	if span.IsRecording() {
		span.SetAttributes(attribute.String("govern.proposal_id", p.ID.String()),
			attribute.Int("govern.attempt", number), attribute.Int("http.response.status_code", reply.StatusCode))
		if !reply.OK() {
			span.SetStatus(codes.Error, reply.Problem())
		}
	}
	return reply, nil
}

func outcomeOf(reply hostcall.Reply) outage.Outcome {
	switch {
	case reply.OK():
		return outage.Delivered
	case !reply.Down():
		return outage.Rejected
	case reply.Failure == hostcall.Refused, reply.Failure == hostcall.Unresolved, reply.Failure == hostcall.Unreachable:
		return outage.Unreachable
	}
	return outage.Unavailable
}
