// Package retention removes what is too old to keep.
package retention

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
)

const (
	// Small batches keep each lock, and each hold on the feed, to milliseconds.
	pruneRows  = 100
	pruneBytes = 4 << 20
	deleteRows = 1000

	fastestRound = 100 * time.Millisecond
	slowestRound = time.Minute
	batchTimeout = 15 * time.Second

	activityKept = 48 * time.Hour // charts show one day
)

// Service applies retention.
type Service struct {
	db *postgres.DB
}

// New returns a service.
func New(db *postgres.DB) *Service { return &Service{db: db} }

// Run removes what is too old to keep, until ctx ends. With a retention of
// zero that is only the charts' figures. Any number of processes may run it.
func (s *Service) Run(ctx context.Context, log *slog.Logger, retention time.Duration) {
	every := slowestRound
	if retention > 0 {
		every = min(max(retention, fastestRound), slowestRound)
	}
	for ctx.Err() == nil {
		removed, err := s.Prune(ctx, retention, time.Now())
		if removed.Proposals+removed.ToolCalls > 0 {
			log.InfoContext(ctx, "applied retention", "proposals", removed.Proposals, "tool_calls", removed.ToolCalls)
		}
		if err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "could not apply retention", "error", err)
		}
		pause(ctx, every)
	}
}

// Removed counts what a round of retention took.
type Removed struct {
	Proposals, ToolCalls int64
}

// Prune is one round of Run, as of now.
func (s *Service) Prune(ctx context.Context, retention time.Duration, now time.Time) (removed Removed, _ error) {
	_, activityErr := inBatches(ctx, func(ctx context.Context) (int64, error) {
		return s.db.DeleteActivity(ctx, now.Add(-activityKept), deleteRows)
	})
	if retention == 0 {
		return removed, activityErr
	}
	var callsErr, proposalsErr error
	removed.ToolCalls, callsErr = inBatches(ctx, func(ctx context.Context) (int64, error) {
		return s.db.DeleteToolCalls(ctx, now.Add(-retention), deleteRows)
	})
	// An old proposal that has only just finished is left a moment: a worker may be about to read its content.
	quietSince := now.Add(-min(retention, slowestRound))
	removed.Proposals, proposalsErr = inBatches(ctx, func(ctx context.Context) (int64, error) {
		return s.pruneProposals(ctx, now.Add(-retention), quietSince)
	})
	return removed, errors.Join(activityErr, callsErr, proposalsErr)
}

func (s *Service) pruneProposals(ctx context.Context, createdBefore, quietSince time.Time) (int64, error) {
	var pruned []postgres.Pruned
	err := s.db.InTx(ctx, func(tx postgres.Tx) error {
		old, err := tx.LockPrunable(ctx, createdBefore, quietSince, pruneRows, pruneBytes)
		if err != nil || len(old) == 0 {
			return err
		}
		for _, p := range old {
			// The fingerprint is what keeps a replay a replay, and a reused key refused.
			fingerprint, fingerprintErr := p.Content.Fingerprint(p.AskedExpiry)
			emptied, emptyErr := p.Content.Emptied()
			if err := errors.Join(fingerprintErr, emptyErr); err != nil {
				return fmt.Errorf("proposal %s: %w", p.ID, err)
			}
			pruned = append(pruned, postgres.Pruned{ID: p.ID, Fingerprint: fingerprint, Content: emptied})
		}
		return tx.Prune(ctx, pruned, govern.PrunedTitle)
	})
	return int64(len(pruned)), err
}

// inBatches repeats a batch until it finds nothing. It rests as long as it works, to leave the database to deliveries.
func inBatches(ctx context.Context, batch func(context.Context) (int64, error)) (total int64, _ error) {
	for {
		began := time.Now()
		bounded, cancel := context.WithTimeout(ctx, batchTimeout)
		done, err := batch(bounded)
		cancel()
		if err != nil || done == 0 {
			return total, err
		}
		total += done
		pause(ctx, time.Since(began))
	}
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
