package postgres

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres/db"
)

// InsertProposals inserts the fixed part of each draft, and returns the records
// of those that went in. A draft is left out if its idempotency key is taken or
// its host has changed.
func (tx Tx) InsertProposals(ctx context.Context, drafts []*govern.Draft) ([]*govern.Record, error) {
	// In the order of the unique key, or two processes with the same keys deadlock.
	drafts = slices.SortedFunc(slices.Values(drafts), func(a, b *govern.Draft) int {
		return cmp.Or(
			strings.Compare(a.IdempotencyKey, b.IdempotencyKey), cmp.Compare(a.HostID, b.HostID),
			strings.Compare(a.HostTenant, b.HostTenant), bytes.Compare(a.ID[:], b.ID[:]),
		)
	})
	var p db.InsertProposalsParams
	records := make(Records, len(drafts))
	for _, d := range drafts {
		records[d.ID] = &d.Record
		p.ID = append(p.ID, d.ID)
		p.WorkspaceID = append(p.WorkspaceID, d.WorkspaceID)
		p.HostID = append(p.HostID, d.HostID)
		p.ProfileID = append(p.ProfileID, d.ProfileID)
		p.HostVersion = append(p.HostVersion, d.HostVersion)
		p.ExpiresAt = append(p.ExpiresAt, d.ExpiresAt)
		p.PermitRequired = append(p.PermitRequired, d.PermitRequired)
		p.ExpiryWriter = append(p.ExpiryWriter, string(d.ExpiryWriter))
		p.Kind = append(p.Kind, d.Kind)
		p.HostTenant = append(p.HostTenant, d.HostTenant)
		p.IdempotencyKey = append(p.IdempotencyKey, d.IdempotencyKey)
		p.Title = append(p.Title, d.Title)
		p.TraceParent = append(p.TraceParent, d.TraceParent)
		p.AskedExpiry = append(p.AskedExpiry, d.AskedExpiry)
		p.Metadata = append(p.Metadata, d.Metadata)
		p.Body = append(p.Body, d.Body)
	}
	inserted, err := tx.q.InsertProposals(ctx, p)
	if err != nil {
		return nil, fmt.Errorf("insert %d proposals: %w", len(drafts), err)
	}
	return convert(inserted, func(id uuid.UUID) *govern.Record { return records[id] }), nil
}

// StoreChanges writes the state and the change of each record, new or locked. No record may come twice.
func (tx Tx) StoreChanges(ctx context.Context, records []*govern.Record) error {
	var p db.StoreChangesParams
	for _, r := range records {
		if err := cmp.Or(addState(&p, r), addEvents(&p, r)); err != nil {
			return fmt.Errorf("encode proposal %s: %w", r.ID, err)
		}
		addAttempts(&p, r)
	}
	if err := tx.q.StoreChanges(ctx, p); err != nil {
		return fmt.Errorf("store %d changes: %w", len(records), err)
	}
	if err := tx.storeDiscrepancies(ctx, records); err != nil {
		return fmt.Errorf("store discrepancies: %w", err)
	}
	if err := tx.storePermits(ctx, records); err != nil {
		return fmt.Errorf("store permits: %w", err)
	}
	return nil
}

func addState(p *db.StoreChangesParams, r *govern.Record) error {
	s := summary{r.Decision, r.Execution, r.Receipts}
	stored, err := encodeStored(&s, s == summary{})
	d := &r.Delivery
	p.ProposalID = append(p.ProposalID, r.ID)
	p.WorkspaceID = append(p.WorkspaceID, r.WorkspaceID)
	p.HostID = append(p.HostID, r.HostID)
	p.Status = append(p.Status, string(r.Status))
	p.HostRef = append(p.HostRef, r.HostRef)
	p.Summary = append(p.Summary, stored)
	p.DueAt = append(p.DueAt, r.DueAt)
	p.HasPermits = append(p.HasPermits, len(r.Permits) > 0)
	p.HasDiscrepancies = append(p.HasDiscrepancies, len(r.Discrepancies) > 0)
	p.OpenDiscrepancies = append(p.OpenDiscrepancies, strings.Join(govern.Recast[string](r.OpenDiscrepancies), ","))
	p.DeliveryState = append(p.DeliveryState, string(d.State))
	p.JobID = append(p.JobID, d.JobID)
	p.Attempts = append(p.Attempts, int4(d.Attempts))
	p.Failures = append(p.Failures, int4(d.Failures))
	p.Redelivered = append(p.Redelivered, d.Redelivered)
	p.LastError = append(p.LastError, d.LastError)
	p.LastAttemptAt = append(p.LastAttemptAt, d.LastAttemptAt)
	p.NextAttemptAt = append(p.NextAttemptAt, d.NextAttemptAt)
	p.GiveUpAt = append(p.GiveUpAt, d.GiveUpAt)
	return err
}

func addEvents(p *db.StoreChangesParams, r *govern.Record) error {
	for _, e := range r.Change.Events {
		detail, err := encodeStored(&e.Detail, e.Size() == 0 && e.OccurredAt == nil)
		if err != nil {
			return err
		}
		p.EventProposalID = append(p.EventProposalID, r.ID)
		p.EventWorkspaceID = append(p.EventWorkspaceID, r.WorkspaceID)
		p.EventHostID = append(p.EventHostID, r.HostID)
		p.EventProfileID = append(p.EventProfileID, r.ProfileID)
		p.EventSequence = append(p.EventSequence, int4(e.Sequence))
		p.EventRecordedAt = append(p.EventRecordedAt, e.RecordedAt)
		p.EventKeyID = append(p.EventKeyID, orZero(e.KeyID))
		p.EventPermitID = append(p.EventPermitID, orZero(e.PermitID))
		p.EventStatus = append(p.EventStatus, string(e.Status))
		p.EventOutcome = append(p.EventOutcome, string(e.Outcome))
		p.EventWriter = append(p.EventWriter, string(e.Writer))
		p.EventIdempotencyKey = append(p.EventIdempotencyKey, e.IdempotencyKey)
		p.EventDetail = append(p.EventDetail, detail)
	}
	return nil
}

func addAttempts(p *db.StoreChangesParams, r *govern.Record) {
	for _, a := range r.Change.Attempts {
		p.AttemptProposalID = append(p.AttemptProposalID, r.ID)
		p.AttemptNumber = append(p.AttemptNumber, int4(a.Number))
		p.AttemptStartedAt = append(p.AttemptStartedAt, a.StartedAt)
		p.AttemptDurationMS = append(p.AttemptDurationMS, int4(a.DurationMS))
		p.AttemptStatusCode = append(p.AttemptStatusCode, int4(a.StatusCode))
		p.AttemptError = append(p.AttemptError, a.Error)
		p.AttemptReply = append(p.AttemptReply, a.Reply)
	}
}
