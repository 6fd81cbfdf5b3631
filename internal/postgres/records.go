package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres/db"
)

// Records are loaded proposals, by id.
type Records map[uuid.UUID]*govern.Record

// LockRecords locks and loads proposals. It leaves out any that another
// transaction has locked, so that one row cannot stall a batch.
func (tx Tx) LockRecords(ctx context.Context, ids []uuid.UUID, withContent bool) (Records, error) {
	inlineBytes := 0
	if withContent {
		inlineBytes = InlineBytes
	}
	rows, err := tx.proposalRows(ctx, proposalsByID+` FOR NO KEY UPDATE OF s SKIP LOCKED`, inlineBytes, ids)
	if err != nil {
		return nil, fmt.Errorf("lock %d proposals: %w", len(ids), err)
	}
	// In statements of their own, whose snapshots see all that the last holder of each lock wrote.
	records, err := tx.withRareHistory(ctx, rows)
	if err != nil {
		return nil, err
	}
	if err := tx.loadEvents(ctx, records, convert(rows, func(r *proposalRow) uuid.UUID { return r.ID })); err != nil {
		return nil, fmt.Errorf("load events: %w", err)
	}
	return records, nil
}

// LockDue locks the proposals whose deadline has come, and returns their ids.
func (tx Tx) LockDue(ctx context.Context, now time.Time, limit int) ([]uuid.UUID, error) {
	return tx.q.DueProposals(ctx, now, int4(limit))
}

// Trace returns all that is on record about a proposal. Call it in a snapshot.
func (tx Tx) Trace(ctx context.Context, reach govern.Scope, id uuid.UUID) (*govern.Trace, error) {
	rows, err := tx.proposalRows(ctx, proposalsByID, 2*govern.MaxBodyBytes, []uuid.UUID{id})
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !reach.Covers(rows[0].Scope) {
		return nil, govern.NotFound("proposal")
	}
	if _, err := tx.withRareHistory(ctx, rows); err != nil {
		return nil, err
	}
	record := rows[0]
	trace := &govern.Trace{Proposal: record.Proposal, Permits: record.Permits, Discrepancies: record.Discrepancies}
	if err := tx.traceEvents(ctx, trace); err != nil {
		return nil, err
	}
	attempts, err := tx.q.Attempts(ctx, id)
	trace.Attempts = convert(attempts, func(a db.Attempt) govern.Attempt {
		return govern.Attempt{
			ProposalID: a.ProposalID, Number: int(a.Number), StartedAt: a.StartedAt,
			DurationMS: int(a.DurationMS), StatusCode: int(a.StatusCode), Error: a.Error, Reply: a.Reply,
		}
	})
	return trace, err
}

// withRareHistory loads the permits and discrepancies of those that have any.
func (tx Tx) withRareHistory(ctx context.Context, rows []*proposalRow) (Records, error) {
	records := make(Records, len(rows))
	var permitted, discrepant []uuid.UUID
	for _, row := range rows {
		records[row.ID] = &row.Record
		if row.hasPermits {
			permitted = append(permitted, row.ID)
		}
		if row.hasDiscrepancies {
			discrepant = append(discrepant, row.ID)
		}
	}
	if err := tx.loadPermits(ctx, records, permitted); err != nil {
		return nil, fmt.Errorf("load permits: %w", err)
	}
	if err := tx.loadDiscrepancies(ctx, records, discrepant); err != nil {
		return nil, fmt.Errorf("load discrepancies: %w", err)
	}
	return records, nil
}
