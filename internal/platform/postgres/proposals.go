package postgres

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// InlineBytes is the most content that comes with a proposal. Larger content
// is loaded by Contents, once the caller has made room for it.
const InlineBytes = 16 << 10

// These queries are not sqlc's, since a list's is put together from its filter.
// $1 is the most content to include. octet_length does not read the value.
const (
	// The first release stored the creator only with the first event.
	creator = `coalesce(p.created_by, (SELECT key_id FROM events WHERE proposal_id = p.id AND sequence = 1))`

	proposalColumns = `p.id, p.workspace_id, p.host_id, p.profile_id, p.kind, p.host_tenant, p.idempotency_key,
		p.expiry_writer, p.permit_required, p.trace_parent, p.expires_at, octet_length(p.body) + octet_length(p.metadata),
		CASE WHEN octet_length(p.body) + octet_length(p.metadata) <= $1 THEN p.body END,
		CASE WHEN octet_length(p.body) + octet_length(p.metadata) <= $1 THEN p.metadata END,
		(SELECT version FROM hosts WHERE id = p.host_id), ` + creator + `, coalesce((SELECT name FROM api_keys WHERE id = ` + creator + `), ''),
		s.status, s.host_ref, s.open_discrepancies, s.summary, s.due_at, s.has_permits, s.has_discrepancies,
		s.delivery_state, s.attempts, s.failures, s.job_id, s.redelivered, s.last_error,
		s.last_attempt_at, s.next_attempt_at, s.give_up_at`

	// OFFSET 0 keeps the join as written: one lookup in each table for each id.
	proposalsByID = `SELECT ` + proposalColumns + `
		FROM proposal_states s, LATERAL (SELECT * FROM proposals WHERE id = s.proposal_id OFFSET 0) p
		WHERE s.proposal_id = ANY($2::uuid[])`
	lockProposals = proposalsByID + ` FOR NO KEY UPDATE OF s SKIP LOCKED`
)

// summary is the stored form of what a proposal repeats from its events.
type summary struct {
	Decision  *govern.Decision  `json:"decision,omitzero"`
	Execution *govern.Execution `json:"execution,omitzero"`
	Receipts  int               `json:"receipts,omitzero"`
}

// proposalRow is a proposal, and which of the rarer kinds of history it has.
type proposalRow struct {
	govern.Record
	hasPermits, hasDiscrepancies bool
}

func scanProposal(row pgx.CollectableRow, more ...any) (*proposalRow, error) {
	var (
		r                               proposalRow
		d                               = &r.Delivery
		open                            []string
		stored                          []byte
		dueAt, lastAttempt, nextAttempt pgtype.Timestamptz
	)
	err := row.Scan(append([]any{
		&r.ID, &r.WorkspaceID, &r.HostID, &r.ProfileID, &r.Kind, &r.HostTenant, &r.IdempotencyKey,
		(*string)(&r.ExpiryWriter), &r.PermitRequired, &r.TraceParent, &r.ExpiresAt, &r.Size, &r.Body, &r.Metadata, &r.HostVersion,
		&r.CreatedBy.KeyID, &r.CreatedBy.Name,
		(*string)(&r.Status), &r.HostRef, &open, &stored, &dueAt, &r.hasPermits, &r.hasDiscrepancies,
		(*string)(&d.State), &d.Attempts, &d.Failures, &d.JobID, &d.Redelivered, &d.LastError,
		&lastAttempt, &nextAttempt, &d.GiveUpAt,
	}, more...)...)
	if err != nil {
		return nil, err
	}
	r.CreatedAt, r.OpenDiscrepancies = govern.IDTime(r.ID), govern.Recast[govern.DiscrepancyKind](open)
	r.DueAt, d.LastAttemptAt, d.NextAttemptAt = dueAt.Time, lastAttempt.Time, nextAttempt.Time
	var s summary
	if err := decodeStored(stored, &s); err != nil {
		return nil, fmt.Errorf("proposal %s: %w", r.ID, err)
	}
	r.Decision, r.Execution, r.Receipts = s.Decision, s.Execution, s.Receipts
	return &r, nil
}

func collectProposals(rows pgx.Rows) ([]*proposalRow, error) {
	return pgx.CollectRows(rows, func(row pgx.CollectableRow) (*proposalRow, error) { return scanProposal(row) })
}

func (s Store) proposalRows(ctx context.Context, inlineBytes int, ids []uuid.UUID) ([]*proposalRow, error) {
	rows, _ := s.conn.Query(ctx, proposalsByID, inlineBytes, ids)
	return collectProposals(rows)
}

// Proposals returns those of the proposals that exist.
func (s Store) Proposals(ctx context.Context, ids []uuid.UUID) (map[uuid.UUID]*govern.Proposal, error) {
	rows, err := s.proposalRows(ctx, InlineBytes, ids)
	found := make(map[uuid.UUID]*govern.Proposal, len(rows))
	for _, row := range rows {
		found[row.ID] = &row.Proposal
	}
	return found, err
}

// Contents returns the content of each proposal, whatever its size.
func (s Store) Contents(ctx context.Context, proposals []*govern.Proposal) ([]govern.Content, error) {
	rows, err := s.q.Contents(ctx, convert(proposals, func(p *govern.Proposal) uuid.UUID { return p.ID }))
	found := make(map[uuid.UUID]govern.Content, len(rows))
	for _, row := range rows {
		found[row.ID] = govern.Content{Body: row.Body, Metadata: row.Metadata}
	}
	return convert(proposals, func(p *govern.Proposal) govern.Content { return found[p.ID] }), err
}

// ProposalByIdempotencyKey returns the proposal that first used the key.
func (s Store) ProposalByIdempotencyKey(ctx context.Context, place govern.Scope, key string) (govern.Original, error) {
	row, err := s.q.ProposalByKey(ctx, db.ProposalByKeyParams{
		WorkspaceID: place.WorkspaceID, HostID: place.HostID, HostTenant: place.HostTenant, IdempotencyKey: key,
	})
	return govern.Original{
		ID: row.ID, Content: govern.Content{Body: row.Body, Metadata: row.Metadata}, AskedExpiry: row.AskedExpiry, PrunedFingerprint: row.Fingerprint,
	}, orNotFound(err, "proposal")
}

// encodeStored stores an empty value as no bytes, which most are.
func encodeStored(value any, empty bool) ([]byte, error) {
	if empty {
		return []byte{}, nil
	}
	return strictjson.Marshal(value)
}

// decodeStored skips the checks for outsiders' JSON: wrapped for storage, a value may nest past their limit.
func decodeStored(stored []byte, into any) error {
	if len(stored) == 0 {
		return nil
	}
	return json.Unmarshal(stored, into)
}
