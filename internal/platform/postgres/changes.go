package postgres

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// Changes are what one transaction writes. No proposal may come twice.
type Changes struct {
	Drafts []*govern.Draft
	Locked []*govern.Record
	// JobNotice, if there is one, is sent on JobChannel by a commit that adds any job.
	JobNotice string
}

// Records returns the record of each draft, and then the locked ones.
func (c Changes) Records() []*govern.Record {
	return append(convert(c.Drafts, func(d *govern.Draft) *govern.Record { return &d.Record }), c.Locked...)
}

func changeParams(c Changes) (db.StoreChangesParams, error) {
	p := db.StoreChangesParams{JobKind: JobKind, QueuePrefix: QueuePrefix, MaxJobFaults: maxJobFaults, JobChannel: JobChannel, JobNotice: c.JobNotice}
	// In the order of the unique key, or two processes with the same keys deadlock.
	for _, d := range slices.SortedFunc(slices.Values(c.Drafts), byUniqueKey) {
		addDraft(&p, d)
	}
	for _, r := range c.Records() {
		if err := cmp.Or(addState(&p, r), addEvents(&p, r)); err != nil {
			return p, fmt.Errorf("encode proposal %s: %w", r.ID, err)
		}
		addAttempts(&p, r)
	}
	return p, nil
}

func byUniqueKey(a, b *govern.Draft) int {
	return cmp.Or(
		strings.Compare(a.IdempotencyKey, b.IdempotencyKey), cmp.Compare(a.HostID, b.HostID),
		strings.Compare(a.HostTenant, b.HostTenant), bytes.Compare(a.ID[:], b.ID[:]),
	)
}

func addDraft(p *db.StoreChangesParams, d *govern.Draft) {
	p.DraftID = append(p.DraftID, d.ID)
	p.DraftWorkspaceID = append(p.DraftWorkspaceID, d.WorkspaceID)
	p.DraftHostID = append(p.DraftHostID, d.HostID)
	p.DraftProfileID = append(p.DraftProfileID, d.ProfileID)
	p.DraftHostVersion = append(p.DraftHostVersion, d.HostVersion)
	p.DraftExpiresAt = append(p.DraftExpiresAt, d.ExpiresAt)
	p.DraftPermitRequired = append(p.DraftPermitRequired, d.PermitRequired)
	p.DraftExpiryWriter = append(p.DraftExpiryWriter, string(d.ExpiryWriter))
	p.DraftKind = append(p.DraftKind, d.Kind)
	p.DraftHostTenant = append(p.DraftHostTenant, d.HostTenant)
	p.DraftIdempotencyKey = append(p.DraftIdempotencyKey, d.IdempotencyKey)
	p.DraftTitle = append(p.DraftTitle, d.Title)
	p.DraftTraceParent = append(p.DraftTraceParent, d.TraceParent)
	p.DraftAskedExpiry = append(p.DraftAskedExpiry, d.AskedExpiry)
	p.DraftCreatedBy = append(p.DraftCreatedBy, d.CreatedBy.KeyID)
	p.DraftMetadata = append(p.DraftMetadata, d.Metadata)
	p.DraftBody = append(p.DraftBody, d.Body)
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
	p.Requeue = append(p.Requeue, r.Change.Requeue)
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
		p.EventHostTenant = append(p.EventHostTenant, r.HostTenant)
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
