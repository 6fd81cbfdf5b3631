package proposals

import (
	"cmp"
	"context"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/usecase/registry"
)

// Get returns a proposal as it is now.
func (s *Service) Get(ctx context.Context, key govern.Key, id uuid.UUID) (*govern.Proposal, error) {
	if err := key.May(govern.ReadProposals); err != nil {
		return nil, err
	}
	proposal, err := s.ledger.Read(ctx, key.Reach, id)
	return postgres.Confirmed(ctx, s.db, proposal, err)
}

// LoadContent completes a proposal whose content was too large to come with it.
func (s *Service) LoadContent(ctx context.Context, key govern.Key, p *govern.Proposal) error {
	if err := key.May(govern.ReadProposals); err != nil {
		return err
	}
	if !key.Reach.Covers(p.Scope) {
		return govern.NotFound("proposal")
	}
	return s.ledger.LoadContent(ctx, p)
}

// Trace returns all that is on record about a proposal, as of one moment.
func (s *Service) Trace(ctx context.Context, key govern.Key, id uuid.UUID) (trace *govern.Trace, err error) {
	if err := key.May(govern.ReadProposals); err != nil {
		return nil, err
	}
	err = s.db.InSnapshot(ctx, func(tx postgres.Tx) error {
		trace, err = tx.Trace(ctx, key.Reach, id)
		return err
	})
	return postgres.Confirmed(ctx, s.db, trace, err)
}

// List returns a page of proposals, newest first. It ends early once their content passes govern.MaxPageBytes.
func (s *Service) List(ctx context.Context, key govern.Key, filter govern.Filter, paging govern.Paging) (page govern.Page[govern.Listing], _ error) {
	size, below, err := paging.Bounds()
	if err = cmp.Or(key.May(govern.ReadProposals), err, filter.Check()); err != nil {
		return page, err
	}
	reach, err := registry.Narrow(ctx, s.db.Store, key.Reach, filter.Host, filter.Profile)
	if govern.CodeOf(err) == govern.CodeNotFound {
		return page, nil
	}
	if err != nil {
		return page, err
	}
	if reach = reach.For(cmp.Or(filter.HostTenant, reach.HostTenant)); !key.Reach.Covers(reach) {
		return page, nil
	}
	listings, err := s.db.ListProposals(ctx, reach, filter, below, size+1)
	total := 0
	for i, listing := range listings {
		if total += listing.Size; total > govern.MaxPageBytes {
			size = min(size, i)
			break
		}
	}
	return postgres.Confirmed(ctx, s.db, govern.PageOf(listings, size, func(l govern.Listing) uuid.UUID { return l.ID }), err)
}
