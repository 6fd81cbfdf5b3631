// Package permits has the use-cases of authority: grants, and the single-use
// permits drawn from them. Every decision here reads the database, under lock.
package permits

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/ledger"
	"github.com/tonetify/govern/internal/postgres"
	"github.com/tonetify/govern/internal/secret"
)

// A credential is this prefix, its proposal's id, and the secret. The id says which row to lock.
const credentialPrefix = "gov_permit_"

var errLoadFirst = errors.New("the proposal's content is not loaded")

// Service runs the use-cases.
type Service struct {
	db     *postgres.DB
	ledger *ledger.Ledger
}

// New returns a service.
func New(db *postgres.DB, l *ledger.Ledger) *Service { return &Service{db: db, ledger: l} }

// Issue returns a permit for an accepted proposal, and its credential, which is shown only now.
func (s *Service) Issue(ctx context.Context, key govern.Key, proposalID uuid.UUID) (_ govern.Permit, credential string, _ error) {
	credential = secret.NewToken(credentialPrefix + hex.EncodeToString(proposalID[:]) + "_")
	permit, _, err := s.decide(ctx, key, proposalID, credential, (*govern.Record).IssuePermit)
	if err != nil {
		return govern.Permit{}, "", err
	}
	return permit, credential, nil
}

// Redeem spends a credential, and returns its permit and its proposal with its content. Content that is
// too large to come with the proposal is fetched by load first, so that a failure there spends nothing.
func (s *Service) Redeem(ctx context.Context, key govern.Key, credential string, load func(*govern.Proposal) error) (govern.Permit, *govern.Proposal, error) {
	if credential == "" {
		return govern.Permit{}, nil, govern.Invalid("credential", "is required")
	}
	named, _, _ := strings.Cut(strings.TrimPrefix(credential, credentialPrefix), "_")
	proposalID, _ := uuid.Parse(named) // whatever else this gives names no permit
	var large govern.Proposal
	redeem := func(r *govern.Record, hash []byte, now time.Time) (govern.Permit, error) {
		if r.Body == nil && large.Body == nil {
			large = r.Proposal
			_, refusal := r.Redeemable(hash, now)
			return govern.Permit{}, cmp.Or(refusal, errLoadFirst)
		}
		return r.Redeem(hash, now)
	}
	permit, proposal, err := s.decide(ctx, key, proposalID, credential, redeem)
	if errors.Is(err, errLoadFirst) {
		if err := load(&large); err != nil {
			return govern.Permit{}, nil, err
		}
		if permit, proposal, err = s.decide(ctx, key, proposalID, credential, redeem); err == nil {
			proposal.Content = large.Content
		}
	}
	if govern.CodeOf(err) == govern.CodeNotFound {
		err = govern.NotFound("permit")
	}
	return permit, proposal, err
}

func (s *Service) decide(ctx context.Context, key govern.Key, proposalID uuid.UUID, credential string,
	rule func(*govern.Record, []byte, time.Time) (govern.Permit, error),
) (govern.Permit, *govern.Proposal, error) {
	hash := secret.Hash(credential)
	var permit govern.Permit
	proposal, err := s.ledger.Apply(ctx, ledger.Update{
		ID: proposalID, Reach: key.Reach, WithGrants: true, WithContent: true,
		Decide: func(r *govern.Record, now time.Time) (err error) {
			permit, err = rule(r, hash, now)
			return err
		},
	})
	if err != nil {
		return govern.Permit{}, nil, err
	}
	return permit, proposal, nil
}
