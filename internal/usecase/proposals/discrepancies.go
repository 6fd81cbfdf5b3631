package proposals

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/usecase/ledger"
)

// Discrepancies lists the open ones, newest first.
func (s *Service) Discrepancies(ctx context.Context, key govern.Key, paging govern.Paging) (page govern.Page[*govern.Discrepancy], _ error) {
	size, below, err := paging.Bounds()
	if err = cmp.Or(key.May(govern.ReadProposals), err); err != nil {
		return page, err
	}
	open, err := s.db.OpenDiscrepancies(ctx, key.Reach, below, size+1)
	return postgres.Confirmed(ctx, s.db, govern.PageOf(open, size, func(d *govern.Discrepancy) uuid.UUID { return d.ID }), err)
}

// Resolve closes a discrepancy with a note. It changes no fact.
func (s *Service) Resolve(ctx context.Context, key govern.Key, id uuid.UUID, note string) (govern.Discrepancy, error) {
	if err := key.May(govern.RepairProposals); err != nil {
		return govern.Discrepancy{}, err
	}
	found, err := s.db.Discrepancy(ctx, key.Reach.WorkspaceID, id)
	if err != nil {
		return govern.Discrepancy{}, err
	}
	var resolved govern.Discrepancy
	_, err = s.ledger.Apply(ctx, ledger.Update{
		ID: found.ProposalID, Reach: key.Reach,
		Audit: new(key.Did("discrepancy.resolve", id.String(), "%s on proposal %s", found.Kind, found.ProposalID)),
		Decide: func(r *govern.Record, now time.Time) (err error) {
			resolved, err = r.Resolve(id, key, note, now)
			return err
		},
	})
	if err != nil {
		return govern.Discrepancy{}, err
	}
	return resolved, nil
}
