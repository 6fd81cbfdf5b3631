// Package operations has the use-cases of running Govern: how the hosts and
// workers are doing, what is wrong with the installation, who changed what, and
// retention.
package operations

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres"
)

// Service runs the use-cases.
type Service struct {
	db *postgres.DB
}

// New returns a service.
func New(db *postgres.DB) *Service { return &Service{db: db} }

// AuditLog lists the workspace's administrative changes, newest first.
func (s *Service) AuditLog(ctx context.Context, key govern.Key, paging govern.Paging) (page govern.Page[govern.AuditEntry], _ error) {
	size, below, err := paging.Bounds()
	if err = cmp.Or(key.May(govern.ReadAuditLog), err); err != nil {
		return page, err
	}
	entries, err := s.db.AuditLog(ctx, key.Reach.WorkspaceID, below, size+1)
	return govern.PageOf(entries, size, func(e govern.AuditEntry) uuid.UUID { return e.ID }), err
}
