package postgres

import (
	"context"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// OpenDiscrepancies returns the open ones below an id, newest first.
func (s Store) OpenDiscrepancies(ctx context.Context, reach govern.Scope, below uuid.UUID, limit int) ([]*govern.Discrepancy, error) {
	rows, err := s.q.OpenDiscrepancies(ctx, db.OpenDiscrepanciesParams{
		WorkspaceID: reach.WorkspaceID, HostID: reach.HostID, ProfileID: reach.ProfileID, HostTenant: reach.HostTenant,
		Below: below, MaxRows: int4(limit),
	})
	return convert(rows, toDiscrepancy), err
}

// Discrepancy returns one discrepancy of a workspace.
func (s Store) Discrepancy(ctx context.Context, workspaceID int64, id uuid.UUID) (*govern.Discrepancy, error) {
	row, err := s.q.Discrepancy(ctx, id, workspaceID)
	return toDiscrepancy(row), orNotFound(err, "discrepancy")
}

func (s Store) loadDiscrepancies(ctx context.Context, records Records, ids []uuid.UUID) error {
	if len(ids) == 0 {
		return nil
	}
	rows, err := s.q.DiscrepanciesOf(ctx, ids)
	for _, row := range rows {
		r := records[row.ProposalID]
		r.Discrepancies = append(r.Discrepancies, toDiscrepancy(row))
	}
	return err
}

func (s Store) storeDiscrepancies(ctx context.Context, records []*govern.Record) error {
	var p db.StoreDiscrepanciesParams
	for _, r := range records {
		for _, d := range r.Change.Discrepancies {
			p.ID = append(p.ID, d.ID)
			p.ProposalID = append(p.ProposalID, r.ID)
			p.WorkspaceID = append(p.WorkspaceID, r.WorkspaceID)
			p.HostID = append(p.HostID, r.HostID)
			p.ProfileID = append(p.ProfileID, r.ProfileID)
			p.HostTenant = append(p.HostTenant, r.HostTenant)
			p.Kind = append(p.Kind, string(d.Kind))
			p.PermitID = append(p.PermitID, d.PermitID)
			p.OpenedAt = append(p.OpenedAt, d.OpenedAt)
			p.ClosedAt = append(p.ClosedAt, d.ClosedAt)
			p.ResolvedBy = append(p.ResolvedBy, d.ResolvedBy)
			p.Note = append(p.Note, d.Note)
		}
	}
	if p.ID == nil {
		return nil
	}
	return s.q.StoreDiscrepancies(ctx, p)
}

func toDiscrepancy(row db.Discrepancy) *govern.Discrepancy {
	return &govern.Discrepancy{
		ID: row.ID, ProposalID: row.ProposalID, Kind: govern.DiscrepancyKind(row.Kind), PermitID: orZero(row.PermitID),
		OpenedAt: row.OpenedAt, ClosedAt: orZero(row.ClosedAt), ResolvedBy: row.ResolvedBy, Note: row.Note,
	}
}
