package permits

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/usecase/registry"
)

// CreateGrant gives a host authority.
func (s *Service) CreateGrant(ctx context.Context, by govern.Key, request govern.GrantRequest) (*govern.Grant, error) {
	grant, err := request.Grant(s.db.Clock.Now())
	if err = cmp.Or(by.May(govern.ManageGrants), err); err != nil {
		return nil, err
	}
	return grant, s.db.InTx(ctx, func(tx postgres.Tx) error {
		grant.Reach, err = registry.Narrow(ctx, tx.Store, by.Reach, request.Host, *cmp.Or(grant.Profile, new("")))
		if err != nil {
			return govern.NamedInBody(err)
		}
		if err := tx.InsertGrant(ctx, grant); err != nil {
			return err
		}
		return tx.Audit(ctx, by.Did("grant.create", grant.ID.String(), "host %s, kinds %q", grant.Host, grant.Kinds))
	})
}

// RevokeGrant ends a grant. Once it returns, no permit from that grant can be redeemed. A repeat is safe.
func (s *Service) RevokeGrant(ctx context.Context, by govern.Key, id uuid.UUID) (grant *govern.Grant, err error) {
	if err := by.May(govern.ManageGrants); err != nil {
		return nil, err
	}
	err = s.db.InTx(ctx, func(tx postgres.Tx) error {
		revoked, err := tx.RevokeGrant(ctx, by.Reach.WorkspaceID, id)
		if err != nil {
			return err
		}
		if grant, err = tx.Grant(ctx, by.Reach, id); err != nil || !revoked {
			return err
		}
		return tx.Audit(ctx, by.Did("grant.revoke", id.String(), "host %s", grant.Host))
	})
	return grant, err
}

// Grant returns one of the grants in the key's reach.
func (s *Service) Grant(ctx context.Context, by govern.Key, id uuid.UUID) (*govern.Grant, error) {
	if err := by.May(govern.ReadGrants); err != nil {
		return nil, err
	}
	grant, err := s.db.Grant(ctx, by.Reach, id)
	return postgres.Confirmed(ctx, s.db, grant, err)
}

// Grants lists the grants in the key's reach, newest first.
func (s *Service) Grants(ctx context.Context, by govern.Key, paging govern.Paging) (page govern.Page[*govern.Grant], _ error) {
	size, below, err := paging.Bounds()
	if err = cmp.Or(by.May(govern.ReadGrants), err); err != nil {
		return page, err
	}
	grants, err := s.db.Grants(ctx, by.Reach, below, size+1)
	return postgres.Confirmed(ctx, s.db, govern.PageOf(grants, size, func(g *govern.Grant) uuid.UUID { return g.ID }), err)
}
