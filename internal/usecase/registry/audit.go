package registry

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// AuditLog lists the workspace's administrative changes, newest first.
func (r *Registry) AuditLog(ctx context.Context, key govern.Key, paging govern.Paging) (page govern.Page[govern.AuditEntry], _ error) {
	size, below, err := paging.Bounds()
	if err = cmp.Or(key.May(govern.ReadAuditLog), err); err != nil {
		return page, err
	}
	entries, err := r.db.AuditLog(ctx, key.Reach.WorkspaceID, below, size+1)
	return postgres.Confirmed(ctx, r.db, govern.PageOf(entries, size, func(e govern.AuditEntry) uuid.UUID { return e.ID }), err)
}
