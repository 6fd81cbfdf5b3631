// Package proposals has the use-cases of a proposal's life: creating it,
// reporting on it, reading it and repairing it. Each decides whether
// the key may, and keeps to the key's reach.
package proposals

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/share"
	"github.com/tonetify/govern/internal/platform/telemetry"
	"github.com/tonetify/govern/internal/usecase/ledger"
	"github.com/tonetify/govern/internal/usecase/registry"
)

const (
	// maxAdmissions bounds how often one create starts again because its host changed under it.
	maxAdmissions = 5
	// maxComparisons bounds the repeated keys that are checked at once. However small the request
	// is, the stored proposal may be large, and sorting its members takes ten times its size.
	maxComparisons = 8
)

// Service runs the use-cases.
type Service struct {
	db          *postgres.DB
	ledger      *ledger.Ledger
	registry    *registry.Registry
	retryWindow time.Duration
	comparisons *share.Budget
}

// New returns a service whose deliveries are tried for retryWindow.
func New(db *postgres.DB, l *ledger.Ledger, r *registry.Registry, retryWindow time.Duration) *Service {
	return &Service{db: db, ledger: l, registry: r, retryWindow: retryWindow, comparisons: share.NewBudget(maxComparisons)}
}

// Create stores a proposal with its job, or returns the one that the same request made before.
func (s *Service) Create(ctx context.Context, key govern.Key, request *govern.ProposalRequest) (_ *govern.Proposal, replayed bool, _ error) {
	if err := cmp.Or(key.May(govern.Propose), key.MayActFor(request.RuntimeContext.HostTenant)); err != nil {
		return nil, false, err
	}
	for admission := range maxAdmissions {
		// Try the cached profile first. It may be out of date, so a refusal is checked again with a
		// fresh one, and an admitted draft is stored only if its host's version is still current.
		cached := admission == 0
		profile, err := s.profileFor(ctx, key, request, cached)
		if err != nil {
			return nil, false, err
		}
		draft, refusal := profile.Admit(request, key, s.db.Clock.NewID(), s.retryWindow)
		if refusal != nil && cached {
			continue
		}
		if refusal != nil {
			// A repeat of a stored request gets its proposal back, even if the profile would refuse that request now.
			earlier, err := s.replay(ctx, key, profile, request)
			if govern.CodeOf(err) == govern.CodeNotFound {
				err = refusal
			}
			return earlier, err == nil, err
		}

		draft.TraceParent = telemetry.TraceParent(ctx)
		switch creation, err := s.ledger.Create(ctx, draft); {
		case err != nil:
			return nil, false, err
		case creation == ledger.Created:
			return &draft.Proposal, false, nil
		case creation == ledger.KeyTaken:
			earlier, err := s.replay(ctx, key, profile, request)
			return earlier, err == nil, err
		}
	}
	return nil, false, govern.Unavailable(errors.New("the host's registration keeps changing"))
}

func (s *Service) profileFor(ctx context.Context, key govern.Key, request *govern.ProposalRequest, cached bool) (govern.Profile, error) {
	lookUp := s.registry.Profile
	if cached {
		lookUp = s.registry.CachedProfile
	}
	profile, err := lookUp(ctx, key.Reach, request.Profile)
	if govern.CodeOf(err) == govern.CodeNotFound {
		err = govern.FieldErrorf(govern.CodeUnknownProfile, "bot_profile_id", "%q is not a profile that this key can use", request.Profile)
	}
	return profile, err
}

// replay returns the proposal that has the request's idempotency key, if it asked for the same. If none has it, it is not found.
func (s *Service) replay(ctx context.Context, key govern.Key, profile govern.Profile, request *govern.ProposalRequest) (*govern.Proposal, error) {
	id, same, err := s.compare(ctx, key, profile, request)
	if err != nil {
		return nil, err
	}
	earlier, err := s.Get(ctx, key, id)
	switch {
	case govern.CodeOf(err) == govern.CodeNotFound:
		// It is another profile's, so this key must not learn its id.
		err = govern.KeyReused(uuid.Nil, "a proposal of another profile of this host")
	case err == nil && !same:
		err = govern.KeyReused(id, "a proposal with other content")
	}
	return earlier, err
}

// compare finds the proposal that has the request's idempotency key, and reports whether it asked for the same.
func (s *Service) compare(ctx context.Context, key govern.Key, profile govern.Profile, request *govern.ProposalRequest) (_ uuid.UUID, same bool, _ error) {
	release, err := s.comparisons.Turn(ctx, share.CallerOf(key))
	if err != nil {
		return uuid.Nil, false, err
	}
	defer release()
	original, err := s.db.Hot.ProposalByIdempotencyKey(ctx, profile.Scope().For(request.RuntimeContext.HostTenant), request.IdempotencyKey)
	if err != nil {
		return uuid.Nil, false, err
	}
	same, err = request.Repeats(original)
	return original.ID, same, err
}
