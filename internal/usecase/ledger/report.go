package ledger

import (
	"context"
	"log/slog"

	"github.com/tonetify/govern/internal/govern"
)

// report logs and counts a change. It runs after the commit, so that the log never shows a change that was rolled back.
func (l *Ledger) report(ctx context.Context, r *govern.Record) {
	proposalID := slog.String("proposal_id", r.ID.String())
	for _, attempt := range r.Change.Attempts {
		number, took := slog.Int("attempt", attempt.Number), slog.Int("duration_ms", attempt.DurationMS)
		if attempt.Error == "" {
			l.log.LogAttrs(ctx, slog.LevelInfo, "delivered", proposalID, number, took)
		} else {
			l.log.LogAttrs(ctx, slog.LevelWarn, "attempt failed", proposalID, number, took, slog.String("error", attempt.Error))
		}
	}
	for _, event := range r.Change.Events {
		if event.Type == govern.EventReceipt {
			l.metrics.Receipts.WithLabelValues(string(event.Outcome)).Inc()
			l.log.LogAttrs(ctx, slog.LevelInfo, "receipt", proposalID, slog.String("outcome", string(event.Outcome)))
			continue
		}
		l.metrics.Facts.WithLabelValues(string(event.Status)).Inc()
		if event.Status == govern.StatusDelivered { // its attempt has been logged
			l.metrics.DeliveryLatency.Observe(event.RecordedAt.Sub(r.CreatedAt).Seconds())
			continue
		}
		l.log.LogAttrs(ctx, slog.LevelInfo, string(event.Status), proposalID, slog.String("writer", string(event.Writer)))
	}
	for _, permit := range r.Change.Permits {
		l.log.LogAttrs(ctx, slog.LevelInfo, "permit", proposalID, slog.String("permit_id", permit.ID.String()), slog.String("state", string(permit.State)))
	}
	for _, d := range r.Change.Discrepancies {
		if d.Open() {
			l.log.LogAttrs(ctx, slog.LevelWarn, "discrepancy opened", proposalID, slog.String("kind", string(d.Kind)))
		}
	}
}
