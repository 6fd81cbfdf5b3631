package postgres

import (
	"context"
	"fmt"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// LockGrants locks and loads the grant of each record's unredeemed permit and, if seeking is set, every grant
// that may cover the record. A revocation waits for this lock, so no redemption can follow an acknowledged
// revocation. LockGrants itself never waits: a grant that another transaction holds is marked Busy.
func (tx WriteTx) LockGrants(ctx context.Context, records Records, seeking bool) error {
	ids, hosts, tenants := []uuid.UUID{}, []int64{}, []string{""}
	for _, r := range records {
		if permit := r.IssuedPermit(); permit != nil {
			ids = append(ids, permit.GrantID)
		}
		if seeking {
			hosts, tenants = append(hosts, r.HostID), append(tenants, r.HostTenant)
		}
	}
	if len(ids)+len(hosts) == 0 {
		return nil
	}
	rows, err := tx.store.q.LockGrants(ctx, ids, hosts, tenants)
	if err != nil {
		return fmt.Errorf("lock grants: %w", err)
	}
	grants := convert(rows, func(row db.LockGrantsRow) *govern.Grant {
		grant := toGrant(db.Grant{
			ID: row.ID, WorkspaceID: row.WorkspaceID, HostID: row.HostID, ProfileID: row.ProfileID, HostTenant: row.HostTenant, Kinds: row.Kinds,
			MaxPermits: row.MaxPermits, Used: row.Used, ExpiresAt: row.ExpiresAt, RevokedAt: row.RevokedAt, CreatedAt: row.CreatedAt,
		})
		grant.Busy = row.Busy
		return grant
	})
	for _, r := range records {
		r.Grants = grants
	}
	return nil
}

// InsertGrant stores a new grant.
func (s Store) InsertGrant(ctx context.Context, g *govern.Grant) error {
	return s.q.InsertGrant(ctx, db.InsertGrantParams{
		ID: g.ID, WorkspaceID: g.Reach.WorkspaceID, HostID: g.Reach.HostID, ProfileID: govern.OrNil(g.Reach.ProfileID),
		HostTenant: g.HostTenant, Kinds: g.Kinds, MaxPermits: g.MaxPermits, ExpiresAt: g.ExpiresAt, CreatedAt: g.CreatedAt,
	})
}

// RevokeGrant reports whether there was an unrevoked grant to revoke.
func (s Store) RevokeGrant(ctx context.Context, workspaceID int64, id uuid.UUID) (bool, error) {
	revoked, err := s.q.RevokeGrant(ctx, id, workspaceID)
	return revoked > 0, err
}

// Grant returns one grant within a reach.
func (s Store) Grant(ctx context.Context, reach govern.Scope, id uuid.UUID) (*govern.Grant, error) {
	rows, err := s.q.Grants(ctx, db.GrantsParams{WorkspaceID: reach.WorkspaceID, HostID: reach.HostID, ID: &id, Below: uuid.Max, MaxRows: 1})
	if err != nil {
		return nil, err
	}
	if len(rows) == 0 {
		return nil, govern.NotFound("grant")
	}
	return toNamedGrant(rows[0]), nil
}

// Grants returns the grants within a reach below an id, newest first.
func (s Store) Grants(ctx context.Context, reach govern.Scope, below uuid.UUID, limit int) ([]*govern.Grant, error) {
	rows, err := s.q.Grants(ctx, db.GrantsParams{WorkspaceID: reach.WorkspaceID, HostID: reach.HostID, Below: below, MaxRows: int4(limit)})
	return convert(rows, toNamedGrant), err
}

func toNamedGrant(row db.GrantsRow) *govern.Grant {
	g := toGrant(row.Grant)
	g.Host, g.Profile = row.Host, row.Profile
	return g
}

func toGrant(row db.Grant) *govern.Grant {
	g := &govern.Grant{
		ID: row.ID, Reach: govern.Scope{WorkspaceID: row.WorkspaceID, HostID: row.HostID, ProfileID: orZero(row.ProfileID)},
		Kinds: row.Kinds, HostTenant: row.HostTenant, MaxPermits: row.MaxPermits, Used: row.Used,
		ExpiresAt: row.ExpiresAt, RevokedAt: row.RevokedAt, CreatedAt: row.CreatedAt,
	}
	if row.MaxPermits != nil {
		g.Left = new(*row.MaxPermits - row.Used)
	}
	return g
}
