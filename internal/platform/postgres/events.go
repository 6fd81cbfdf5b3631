package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// feedQuery is planned anew for each call's values, so the conditions that are not asked for drop out, and the
// index of the narrowest one is read. A page ends with the event that takes it past $10 bytes.
const feedQuery = `
	SELECT proposal_id, position, recorded_at, sequence, key_id, permit_id, status, outcome, writer, idempotency_key, detail
	FROM (
		SELECT *, sum(octet_length(detail)) OVER (ORDER BY position, proposal_id, sequence ROWS UNBOUNDED PRECEDING) AS total
		FROM (
			SELECT * FROM events
			WHERE workspace_id = $1 AND $2::bigint IN (0, host_id) AND $3::bigint IN (0, profile_id) AND ($4::text = '' OR host_tenant = $4)
				AND (position, proposal_id, sequence) > ($5, $6, $7) AND position < $8
			ORDER BY position, proposal_id, sequence LIMIT $9
		) page
	) sized
	WHERE total - octet_length(detail) < $10 ORDER BY position, proposal_id, sequence`

// pastEvents leaves out their detail, which no rule reads.
const pastEvents = `
	SELECT proposal_id, recorded_at, sequence, key_id, permit_id, status, outcome, writer, idempotency_key
	FROM events WHERE proposal_id = ANY($1::uuid[]) ORDER BY proposal_id, sequence`

// FeedEnd returns the place up to which the feed within a reach is complete. That is
// just after an event, not at the horizon, because after a crash PostgreSQL hands
// out again the transaction ids that follow its last durable commit.
func (s Store) FeedEnd(ctx context.Context, reach govern.Scope) (govern.FeedCursor, error) {
	end, err := s.q.FeedEnd(ctx, reach.WorkspaceID)
	return govern.FeedCursor{Position: end.LastPosition + 1}, err
}

// Feed returns the next events within a reach, and the place to go on from.
func (s Store) Feed(ctx context.Context, reach govern.Scope, after govern.FeedCursor, limit int) ([]govern.Event, govern.FeedCursor, error) {
	bounds, err := s.q.FeedEnd(ctx, reach.WorkspaceID)
	if err != nil {
		return nil, after, err
	}
	if after.Position > bounds.Frontier {
		return nil, after, govern.FieldErrorf(govern.CodeCursorLost, "cursor",
			"is ahead of this database, which may have been restored; read again with no cursor, and pass over the events that you have")
	}
	end := govern.FeedCursor{Position: bounds.LastPosition + 1}
	result, _ := s.conn.Query(ctx, feedQuery, reach.WorkspaceID, reach.HostID, reach.ProfileID, reach.HostTenant,
		after.Position, after.ProposalID, after.Sequence, end.Position, limit, govern.MaxPageBytes)
	rows, err := pgx.CollectRows(result, pgx.RowToStructByPos[db.EventsInDetailRow])
	if err != nil {
		return nil, after, err
	}
	if len(rows) == 0 && after.Position < end.Position {
		// Skip what was outside the reach, or the next call would read it again.
		after = end
	}
	events := make([]govern.Event, len(rows))
	for i, row := range rows {
		if events[i], err = toEvent(row); err != nil {
			return nil, after, err
		}
		after = govern.FeedCursor{Position: row.Position, ProposalID: row.ProposalID, Sequence: row.Sequence}
	}
	return events, after, nil
}

// LoadDetail fills in the detail of an event from a Record.
func (s Store) LoadDetail(ctx context.Context, event *govern.Event) error {
	stored, err := s.q.EventDetail(ctx, event.ProposalID, int4(event.Sequence))
	if err != nil {
		return err
	}
	event.Detail = govern.Detail{}
	return decodeStored(stored, &event.Detail)
}

// addPastEvents reads the rows of pastEvents. Those of a proposal that is not among the records are passed over.
func (records Records) addPastEvents(rows pgx.Rows) error {
	var e db.EventsInDetailRow
	columns := []any{&e.ProposalID, &e.RecordedAt, &e.Sequence, &e.KeyID, &e.PermitID, &e.Status, &e.Outcome, &e.Writer, &e.IdempotencyKey}
	_, err := pgx.ForEachRow(rows, columns, func() error {
		event, err := toEvent(e)
		if r := records[e.ProposalID]; r != nil {
			r.Events = append(r.Events, event)
		}
		return err
	})
	return err
}

func (tx Tx) traceEvents(ctx context.Context, trace *govern.Trace) error {
	rows, err := tx.q.EventsInDetail(ctx, InlineBytes, govern.MaxTraceBytes, trace.Proposal.ID)
	for _, row := range rows {
		event, err := toEvent(row)
		if err != nil {
			return err
		}
		event.DetailOmitted = row.Detail == nil
		if event.Type == govern.EventFact {
			trace.Facts = append(trace.Facts, event)
		} else {
			trace.Receipts = append(trace.Receipts, event)
		}
	}
	return err
}

func toEvent(row db.EventsInDetailRow) (govern.Event, error) {
	event := govern.Event{
		Type: govern.EventFact, ProposalID: row.ProposalID, Sequence: int(row.Sequence),
		Status: govern.Status(row.Status), Outcome: govern.Outcome(row.Outcome), Writer: govern.Writer(row.Writer),
		RecordedAt: row.RecordedAt, KeyID: row.KeyID, PermitID: row.PermitID, IdempotencyKey: row.IdempotencyKey,
	}
	if row.Outcome != "" {
		event.Type = govern.EventReceipt
	}
	if len(row.Detail) == 0 {
		return event, nil
	}
	var detail govern.Detail
	err := decodeStored(row.Detail, &detail)
	event.Detail = detail
	return event, err
}
