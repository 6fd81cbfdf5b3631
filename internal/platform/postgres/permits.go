package postgres

import (
	"context"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

func (s Store) loadPermits(ctx context.Context, records Records, ids []uuid.UUID) error {
	if len(ids) == 0 {
		return nil
	}
	rows, err := s.q.PermitsOf(ctx, ids)
	for _, row := range rows {
		r := records[row.ProposalID]
		r.Permits = append(r.Permits, &govern.Permit{
			ID: row.ID, ProposalID: row.ProposalID, GrantID: row.GrantID, State: govern.PermitState(row.State),
			CredentialHash: row.CredentialHash, IssuedAt: row.IssuedAt, ExpiresAt: row.ExpiresAt, RedeemedAt: orZero(row.RedeemedAt),
		})
	}
	return err
}

// storePermits writes the changed permits, and the counts of the grants that they changed.
func (s Store) storePermits(ctx context.Context, records []*govern.Record) error {
	var p db.StorePermitsParams
	for _, r := range records {
		for _, permit := range r.Change.Permits {
			p.ID = append(p.ID, permit.ID)
			p.ProposalID = append(p.ProposalID, r.ID)
			p.GrantID = append(p.GrantID, permit.GrantID)
			p.State = append(p.State, string(permit.State))
			p.CredentialHash = append(p.CredentialHash, permit.CredentialHash)
			p.IssuedAt = append(p.IssuedAt, permit.IssuedAt)
			p.ExpiresAt = append(p.ExpiresAt, permit.ExpiresAt)
			p.RedeemedAt = append(p.RedeemedAt, permit.RedeemedAt)
		}
		for _, grant := range r.Grants {
			if grant.Changed {
				if err := s.q.StoreGrantUse(ctx, grant.ID, grant.Used); err != nil {
					return err
				}
				grant.Changed = false
			}
		}
	}
	if p.ID == nil {
		return nil
	}
	return s.q.StorePermits(ctx, p)
}
