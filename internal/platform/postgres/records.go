package postgres

import (
	"context"
	"fmt"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// Records are loaded proposals, by id.
type Records map[uuid.UUID]*govern.Record

// LockRecords locks and loads proposals. It leaves out any that another
// transaction has locked, so that one row cannot stall a batch.
func (tx WriteTx) LockRecords(ctx context.Context, ids []uuid.UUID, withContent bool) (Records, error) {
	inlineBytes := 0
	if withContent {
		inlineBytes = InlineBytes
	}
	var rows []*proposalRow
	records := make(Records, len(ids))
	both := &pgx.Batch{}
	both.Queue(lockProposals, inlineBytes, ids).Query(func(locked pgx.Rows) (err error) {
		rows, err = collectProposals(locked)
		for _, row := range rows {
			records[row.ID] = &row.Record
		}
		return err
	})
	// In a statement of its own, whose snapshot sees all that the last holder of each lock wrote.
	both.Queue(pastEvents, ids).Query(records.addPastEvents)
	if err := tx.store.conn.SendBatch(ctx, both).Close(); err != nil {
		return nil, fmt.Errorf("lock %d proposals: %w", len(ids), err)
	}
	return records, tx.store.loadRareHistory(ctx, rows)
}

// LockDue locks the proposals whose deadline has come, and returns their ids.
func (tx WriteTx) LockDue(ctx context.Context, now time.Time, limit int) ([]uuid.UUID, error) {
	return tx.store.q.DueProposals(ctx, now, int4(limit))
}

// Trace returns all that is on record about a proposal. Call it in a snapshot.
func (tx Tx) Trace(ctx context.Context, reach govern.Scope, id uuid.UUID) (*govern.Trace, error) {
	rows, err := tx.proposalRows(ctx, 2*govern.MaxBodyBytes, []uuid.UUID{id})
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 || !reach.Covers(rows[0].Scope) {
		return nil, govern.NotFound("proposal")
	}
	if err := tx.loadRareHistory(ctx, rows); err != nil {
		return nil, err
	}
	record := rows[0]
	trace := &govern.Trace{Proposal: record.Proposal, Permits: record.Permits, Discrepancies: record.Discrepancies}
	if err := tx.traceEvents(ctx, trace); err != nil {
		return nil, err
	}
	keys, err := tx.q.KeyNames(ctx, id)
	if err != nil {
		return nil, err
	}
	trace.Keys = convert(keys, func(k db.KeyNamesRow) govern.KeyName { return govern.KeyName{KeyID: k.ID, Name: k.Name} })
	return trace, tx.traceAttempts(ctx, trace)
}

func (tx Tx) traceAttempts(ctx context.Context, trace *govern.Trace) error {
	attempts, err := tx.q.Attempts(ctx, trace.Proposal.ID, govern.FirstTracedAttempts, govern.NewestTracedAttempts)
	trace.Attempts = convert(attempts, func(a db.Attempt) govern.Attempt {
		return govern.Attempt{
			ProposalID: a.ProposalID, Number: int(a.Number), StartedAt: a.StartedAt,
			DurationMS: int(a.DurationMS), StatusCode: int(a.StatusCode), Error: a.Error, Reply: a.Reply,
		}
	})
	if len(attempts) < govern.FirstTracedAttempts+govern.NewestTracedAttempts {
		return err
	}
	all, err := tx.q.CountAttempts(ctx, trace.Proposal.ID)
	trace.AttemptsOmitted = int(all) - len(attempts)
	return err
}

// loadRareHistory loads the permits and discrepancies of those that have any.
func (s Store) loadRareHistory(ctx context.Context, rows []*proposalRow) error {
	records := Records{}
	var permitted, discrepant []uuid.UUID
	for _, row := range rows {
		if row.hasPermits {
			records[row.ID], permitted = &row.Record, append(permitted, row.ID)
		}
		if row.hasDiscrepancies {
			records[row.ID], discrepant = &row.Record, append(discrepant, row.ID)
		}
	}
	if err := s.loadPermits(ctx, records, permitted); err != nil {
		return fmt.Errorf("load permits: %w", err)
	}
	if err := s.loadDiscrepancies(ctx, records, discrepant); err != nil {
		return fmt.Errorf("load discrepancies: %w", err)
	}
	return nil
}
