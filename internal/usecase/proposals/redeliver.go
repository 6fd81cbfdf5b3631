package proposals

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/sethvargo/go-retry"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/deadline"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/usecase/ledger"
	"github.com/tonetify/govern/internal/usecase/registry"
)

const (
	redeliveryBatch = 500

	// Govern holds a proposal's lock for milliseconds. A lock held for longer is
	// another program's, and is not worth waiting for.
	lockTimeout = 2 * time.Second
	lockPause   = 20 * time.Millisecond
)

var errStatusChanged = errors.New("the proposal no longer has the status that it was chosen for")

// RedeliveryFilter selects one host's proposals.
type RedeliveryFilter struct {
	Host     string
	Statuses []govern.Status // none is proposed and failed: what the host has not acknowledged
	Since    time.Time       // of creation; zero is no limit
}

// Redelivery is a redelivery in bulk: what it is to touch, and how far it has come.
type Redelivery struct {
	Host        string          `json:"host"`
	Statuses    []govern.Status `json:"statuses"` // lowest first
	Since       time.Time       `json:"since,omitzero"`
	Matched     int             `json:"matched"`
	Redelivered int             `json:"redelivered"`
	Locked      int             `json:"locked"` // not redelivered, since another transaction would not let go of them

	proposals postgres.HostRange
}

// PlanRedelivery counts what a filter matches, and changes nothing. Proposals created later are no part of the plan.
func (s *Service) PlanRedelivery(ctx context.Context, key govern.Key, filter RedeliveryFilter) (*Redelivery, error) {
	statuses, err := redeliverableStatuses(filter.Statuses)
	if err = cmp.Or(key.May(govern.RepairProposals), govern.CheckName("host", filter.Host), err); err != nil {
		return nil, err
	}
	host, err := registry.Narrow(ctx, s.db.Store, key.Reach, filter.Host, "")
	if err != nil {
		return nil, err
	}
	plan := &Redelivery{
		Host: filter.Host, Statuses: statuses, Since: filter.Since,
		proposals: postgres.HostRange{Host: host, From: govern.FirstIDAt(filter.Since), Below: s.db.Clock.NewID()},
	}
	plan.Matched, err = s.db.CountRedeliverable(ctx, plan.proposals, statuses)
	return plan, err
}

func redeliverableStatuses(asked []govern.Status) ([]govern.Status, error) {
	if len(asked) == 0 {
		return []govern.Status{govern.StatusProposed, govern.StatusFailed}, nil
	}
	for _, status := range asked {
		if !slices.Contains(govern.Statuses, status) || !status.Undecided() {
			return nil, govern.Invalid("status", "must be proposed, failed or delivered: a decided proposal is never sent again")
		}
	}
	return slices.DeleteFunc(slices.Clone(govern.Statuses), func(s govern.Status) bool { return !slices.Contains(asked, s) }), nil
}

// RedeliverAll carries out a plan in batches, counts in it, and calls progress after each.
// What was done before an error stays done, and the plan's one audit entry precedes it all.
func (s *Service) RedeliverAll(ctx context.Context, key govern.Key, plan *Redelivery, progress func()) error {
	if err := key.May(govern.RepairProposals); err != nil {
		return err
	}
	if err := s.db.Audit(ctx, key.Did("host.redeliver", plan.Host, "%d proposals: %s", plan.Matched, plan.Filter())); err != nil {
		return err
	}
	// The highest status first: a status only rises, so no proposal is met twice.
	for _, status := range slices.Backward(plan.Statuses) {
		for rest := plan.proposals; ; {
			ids, err := s.db.Redeliverable(ctx, rest, status, redeliveryBatch)
			if err != nil {
				return err
			}
			if len(ids) == 0 {
				break
			}
			if err := s.redeliverBatch(ctx, key, plan, ids); err != nil {
				return err
			}
			rest.Below = ids[len(ids)-1]
			progress()
		}
	}
	return nil
}

func (s *Service) redeliverBatch(ctx context.Context, key govern.Key, plan *Redelivery, ids []uuid.UUID) error {
	updates := make([]ledger.Update, len(ids))
	for i, id := range ids {
		updates[i] = s.redelivery(key, id)
		redeliver := updates[i].Decide
		// Checked again under the lock, or a proposal that has just been delivered would be sent twice.
		updates[i].Decide = func(r *govern.Record, now time.Time) error {
			if !slices.Contains(plan.Statuses, r.Status) {
				return errStatusChanged
			}
			return redeliver(r, now)
		}
	}
	err := retry.Do(ctx, deadline.RetryFor(lockTimeout, retry.NewConstant(lockPause)), func(ctx context.Context) error {
		outcomes, err := deadline.Promptly(ctx, func(ctx context.Context) ([]ledger.Outcome, error) { return s.ledger.ApplyAll(ctx, updates) })
		if err != nil {
			return err
		}
		var locked []ledger.Update
		for i, outcome := range outcomes {
			if outcome.Err == nil {
				plan.Redelivered++
			} else if errors.Is(outcome.Err, ledger.ErrSkipped) {
				locked = append(locked, updates[i])
			}
		}
		if updates = locked; len(locked) > 0 {
			return retry.RetryableError(ledger.ErrSkipped)
		}
		return nil
	})
	if errors.Is(err, ledger.ErrSkipped) {
		plan.Locked += len(updates)
		return nil
	}
	return err
}

// Filter says in words what the plan selects among its host's proposals.
func (r *Redelivery) Filter() string {
	words := "status " + strings.Join(govern.Recast[string](r.Statuses), " or ")
	if !r.Since.IsZero() {
		words += ", created since " + r.Since.UTC().Format(time.RFC3339)
	}
	return words
}
