package postgres

import (
	"context"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// HostRange is a host's proposals with ids from From up to, and without, Below.
type HostRange struct {
	Host        govern.Scope
	From, Below uuid.UUID
}

// CountRedeliverable counts the proposals in a range that have one of the statuses and are not past their expires_at.
func (s Store) CountRedeliverable(ctx context.Context, r HostRange, statuses []govern.Status) (int, error) {
	count, err := s.q.CountRedeliverable(ctx, db.CountRedeliverableParams{
		WorkspaceID: r.Host.WorkspaceID, HostID: r.Host.HostID, FromID: r.From, Below: r.Below, Statuses: govern.Recast[string](statuses),
	})
	return int(count), err
}

// Redeliverable returns the newest of those that CountRedeliverable counts for one status.
func (s Store) Redeliverable(ctx context.Context, r HostRange, status govern.Status, limit int) ([]uuid.UUID, error) {
	return s.q.Redeliverable(ctx, db.RedeliverableParams{
		WorkspaceID: r.Host.WorkspaceID, HostID: r.Host.HostID, FromID: r.From, Below: r.Below, Status: string(status), MaxRows: int4(limit),
	})
}
