package postgres

import (
	"context"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// Audit adds entries to the audit log.
func (s Store) Audit(ctx context.Context, entries ...govern.AuditEntry) error {
	if len(entries) == 0 {
		return nil
	}
	var p db.InsertAuditEntriesParams
	for _, e := range entries {
		p.ID = append(p.ID, e.ID)
		p.WorkspaceID = append(p.WorkspaceID, e.WorkspaceID)
		p.Actor = append(p.Actor, e.Actor)
		p.Action = append(p.Action, e.Action)
		p.Subject = append(p.Subject, e.Subject)
		p.Detail = append(p.Detail, e.Detail)
	}
	return s.q.InsertAuditEntries(ctx, p)
}

// AuditLog returns a workspace's entries below an id, newest first.
func (s Store) AuditLog(ctx context.Context, workspaceID int64, below uuid.UUID, limit int) ([]govern.AuditEntry, error) {
	rows, err := s.q.AuditLog(ctx, workspaceID, below, int4(limit))
	return convert(rows, func(row db.AuditLog) govern.AuditEntry {
		return govern.AuditEntry{
			ID: row.ID, WorkspaceID: row.WorkspaceID, At: govern.IDTime(row.ID),
			Actor: row.Actor, Action: row.Action, Subject: row.Subject, Detail: row.Detail,
		}
	}), err
}
