package postgres

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
)

// WriteTx is the transaction of a Write. It is a pipeline, in which a statement that returns no rows is sent later and
// reports no row count. So it does not embed Store, and offers only the methods that are correct without a count.
type WriteTx struct{ store Store }

// Written is the result of a Write.
type Written struct {
	Stored []*govern.Record
	// Drafts were left out if their host had changed since they were admitted, or else if their idempotency key was taken.
	HostChanged, KeyTaken []uuid.UUID
}

// Write commits the changes that decide returns, with a new job for each that asks for one. If there are none,
// it commits nothing that decide did. Give ctx a deadline.
func (p Pool) Write(ctx context.Context, decide func(WriteTx) (Changes, error)) (written Written, _ error) {
	err := p.inPipeline(ctx, func(pipe *pipeline) error {
		tx := WriteTx{newStore(pipe)}
		changes, err := decide(tx)
		records := changes.Records()
		if err != nil || len(records) == 0 {
			return err
		}
		if err := cmp.Or(tx.store.storeDiscrepancies(ctx, changes.Locked), tx.store.storePermits(ctx, changes.Locked)); err != nil {
			return err
		}
		params, err := changeParams(changes)
		if err != nil {
			return err
		}
		pipe.closing = true
		drafts, err := tx.store.q.StoreChanges(ctx, params)
		if err != nil {
			return fmt.Errorf("store %d changes: %w", len(records), err)
		}
		written.Stored = slices.DeleteFunc(records, func(r *govern.Record) bool { return slices.Contains(drafts.Refused, r.ID) })
		written.HostChanged = drafts.Outdated
		written.KeyTaken = slices.DeleteFunc(drafts.Refused, func(id uuid.UUID) bool { return slices.Contains(drafts.Outdated, id) })
		return nil
	})
	if err != nil {
		return Written{}, err
	}
	return written, nil
}

// Audit adds entries to the audit log, if the write changes anything.
func (tx WriteTx) Audit(ctx context.Context, entries ...govern.AuditEntry) error {
	return tx.store.Audit(ctx, entries...)
}

// LoadContents completes proposals whose content was too large to come with them.
func (tx WriteTx) LoadContents(ctx context.Context, proposals []*govern.Proposal) error {
	if len(proposals) == 0 {
		return nil
	}
	contents, err := tx.store.Contents(ctx, proposals)
	for i, content := range contents {
		proposals[i].Content = content
	}
	return err
}
