package proposals

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/usecase/ledger"
)

// Reported is a host's fact or receipt as it is stored, and the proposal with it.
type Reported struct {
	Proposal *govern.Proposal
	Event    govern.Event
	Replayed bool
}

// Report stores a host's fact.
func (s *Service) Report(ctx context.Context, key govern.Key, id uuid.UUID, fact govern.Event) (Reported, error) {
	if err := key.MayReport(fact); err != nil {
		return Reported{}, err
	}
	return s.addEvent(ctx, key, id, fact, (*govern.Record).Report)
}

// AddReceipt stores a host's account of an execution.
func (s *Service) AddReceipt(ctx context.Context, key govern.Key, id uuid.UUID, receipt govern.Event) (Reported, error) {
	if err := key.MayExecute(); err != nil {
		return Reported{}, err
	}
	return s.addEvent(ctx, key, id, receipt, (*govern.Record).AddReceipt)
}

func (s *Service) addEvent(ctx context.Context, key govern.Key, id uuid.UUID, event govern.Event,
	add func(*govern.Record, govern.Event, time.Time) (govern.Event, bool, error),
) (Reported, error) {
	// Agents can read what a host reports, so it must not contain the host's keys.
	// They are redacted, since refusing the report would lose a decision.
	redactor, err := s.registry.CallersRedactor(ctx, key)
	if err != nil {
		return Reported{}, err
	}
	event.KeyID, event.Detail = &key.ID, redactor.Detail(event.Detail)

	var reported Reported
	proposal, err := s.ledger.Apply(ctx, ledger.Update{
		ID: id, Reach: key.Reach, Size: event.Size(), Content: ledger.SmallContent,
		Decide: func(r *govern.Record, now time.Time) (err error) {
			reported.Event, reported.Replayed, err = add(r, event, now)
			return err
		},
	})
	if err != nil {
		return Reported{}, err
	}
	if reported.Proposal = proposal; reported.Replayed {
		err = s.db.Hot.LoadDetail(ctx, &reported.Event)
	}
	return reported, err
}

// Withdraw expires an undecided proposal now.
func (s *Service) Withdraw(ctx context.Context, key govern.Key, id uuid.UUID) (*govern.Proposal, error) {
	if err := key.May(govern.Withdraw); err != nil {
		return nil, err
	}
	update := ledger.Update{
		ID: id, Reach: key.Reach, Content: ledger.SmallContent,
		Decide: func(r *govern.Record, now time.Time) error { return r.Withdraw(key, now) },
	}
	if key.Role == govern.RoleAdmin {
		update.Audit = new(key.Did("proposal.withdraw", id.String(), ""))
	}
	return s.ledger.Apply(ctx, update)
}

// Redeliver sends the same delivery again now, with a new retry window.
func (s *Service) Redeliver(ctx context.Context, key govern.Key, id uuid.UUID) (*govern.Proposal, error) {
	if err := key.May(govern.RepairProposals); err != nil {
		return nil, err
	}
	update := s.redelivery(key, id)
	update.Content, update.Audit = ledger.SmallContent, new(key.Did("proposal.redeliver", id.String(), ""))
	return s.ledger.Apply(ctx, update)
}

func (s *Service) redelivery(key govern.Key, id uuid.UUID) ledger.Update {
	return ledger.Update{
		ID: id, Reach: key.Reach,
		Decide: func(r *govern.Record, now time.Time) error { return r.Redeliver(s.retryWindow, now) },
	}
}
