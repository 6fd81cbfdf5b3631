// Package permits has the use-cases of authority: grants, and the single-use
// permits drawn from them. Every decision here reads the database, under lock.
package permits

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/usecase/ledger"
)

// Service runs the use-cases.
type Service struct {
	db     *postgres.DB
	ledger *ledger.Ledger
}

// New returns a service.
func New(db *postgres.DB, l *ledger.Ledger) *Service { return &Service{db: db, ledger: l} }

// Issued is a permit with its credential, which is shown only now.
type Issued struct {
	govern.Permit

	Credential Credential `json:"credential"`
}

// Issue returns a permit for an accepted proposal.
func (s *Service) Issue(ctx context.Context, key govern.Key, proposalID uuid.UUID) (Issued, error) {
	if err := key.MayExecute(); err != nil {
		return Issued{}, err
	}
	var issued Issued
	_, err := s.ledger.Apply(ctx, ledger.Update{
		ID: proposalID, Reach: key.Reach, WithGrants: true,
		Decide: func(r *govern.Record, now time.Time) (err error) {
			issued.Credential = newCredential(proposalID, r.Size)
			issued.Permit, err = r.IssuePermit(issued.Credential.hash(), now)
			return err
		},
	})
	if err != nil {
		return Issued{}, err
	}
	return issued, nil
}

// Redeem spends a credential, and returns its permit and its proposal with all its content.
// The content is loaded before the commit, so a failure to load it spends nothing.
func (s *Service) Redeem(ctx context.Context, key govern.Key, credential Credential) (govern.Permit, *govern.Proposal, error) {
	var missing error
	if credential == "" {
		missing = govern.Invalid("credential", "is required")
	}
	if err := cmp.Or(key.MayExecute(), missing); err != nil {
		return govern.Permit{}, nil, err
	}
	var permit govern.Permit
	proposal, err := s.ledger.Apply(ctx, ledger.Update{
		ID: credential.proposalID(), Reach: key.Reach, WithGrants: true, Content: ledger.WholeContent, Size: credential.Size(),
		Decide: func(r *govern.Record, now time.Time) (err error) {
			permit, err = r.Redeem(credential.hash(), now)
			return err
		},
	})
	switch {
	case govern.CodeOf(err) == govern.CodeNotFound:
		return govern.Permit{}, nil, govern.NotFound("permit") // and not "proposal", which would tell a wrong id from a wrong secret
	case err != nil:
		return govern.Permit{}, nil, err
	}
	return permit, proposal, nil
}
