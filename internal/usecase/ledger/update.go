package ledger

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/google/uuid"
	"github.com/sethvargo/go-retry"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/deadline"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// ErrSkipped is the outcome of an update whose proposal does not exist, or whose
// proposal or grant is locked by another transaction.
var ErrSkipped = errors.New("the proposal or its grant is locked by another transaction")

// Update is one decision about one proposal.
type Update struct {
	ID    uuid.UUID
	Reach govern.Scope

	// Decide changes the record, or refuses. It runs inside the transaction, so
	// it must not block, and it runs again if that transaction is rolled back.
	Decide func(r *govern.Record, now time.Time) error

	Size       int // bytes that Decide adds or WholeContent loads, if that can be large
	Content    Content
	WithGrants bool               // Decide needs the grants that cover the proposal
	Background bool               // no request waits for it, so it may be delayed to make a larger batch
	Audit      *govern.AuditEntry // stored if Decide changes something
}

// Content says how much of its content comes back with an updated proposal.
type Content int

// The amounts of content.
const (
	NoContent    Content = iota
	SmallContent         // only if it is small; see Ledger.LoadContent
	WholeContent         // if Decide succeeds, whatever its size, and loaded before the commit
)

// Outcome is the proposal just after an update, or why the update was refused.
type Outcome struct {
	Proposal *govern.Proposal
	Err      error
}

// Apply makes an update, and returns the proposal as the update left it. If the row is locked, Apply retries
// in a later batch, since waiting for the lock would hold a connection and stall the whole batch.
func (l *Ledger) Apply(ctx context.Context, u Update) (*govern.Proposal, error) {
	batcher := &l.updates
	if u.WithGrants {
		batcher = &l.authorisations
	} else if u.Background {
		batcher = &l.background
	}
	pauses := deadline.RetryFor(deadline.Short,
		retry.WithJitterPercent(50, retry.WithCappedDuration(50*time.Millisecond, retry.NewExponential(time.Millisecond))))
	exists := false
	proposal, err := retry.DoValue(ctx, pauses, func(ctx context.Context) (*govern.Proposal, error) {
		outcome, err := batcher.Do(ctx, u)
		if err != nil {
			return nil, err
		}
		if !errors.Is(outcome.Err, ErrSkipped) {
			return outcome.Proposal, outcome.Err
		}
		if !exists {
			if _, err := l.Read(ctx, u.Reach, u.ID); err != nil {
				return nil, err
			}
			exists = true // so the update was skipped because of a lock
		}
		return nil, retry.RetryableError(ErrSkipped)
	})
	if errors.Is(err, ErrSkipped) {
		err = govern.Unavailable(err)
	}
	return proposal, err
}

// ApplyAll makes updates in one transaction, in order, and skips locked proposals. It is for work in bulk.
func (l *Ledger) ApplyAll(ctx context.Context, updates []Update) (outcomes []Outcome, err error) {
	written, err := l.write(ctx, func(tx postgres.WriteTx) (changes postgres.Changes, err error) {
		changes.Locked, outcomes, err = l.decideAll(ctx, tx, updates)
		return changes, err
	})
	if err == nil && len(written.Stored) == 0 {
		// Replays and refusals commit nothing, but their answers depend on stored rows, which must be durable too.
		err = l.db.Confirm(ctx)
	}
	return outcomes, err
}

// AdvanceDue applies what time has changed to at most limit proposals, and counts them.
func (l *Ledger) AdvanceDue(ctx context.Context, limit int) (int, error) {
	written, err := l.write(ctx, func(tx postgres.WriteTx) (changes postgres.Changes, _ error) {
		ids, err := tx.LockDue(ctx, l.db.Clock.Now(), limit)
		if err != nil || len(ids) == 0 {
			return changes, err
		}
		updates := make([]Update, len(ids))
		for i, id := range ids {
			updates[i] = Update{ID: id, Reach: govern.Everywhere, Decide: func(*govern.Record, time.Time) error { return nil }}
		}
		changes.Locked, _, err = l.decideAll(ctx, tx, updates)
		return changes, err
	})
	return len(written.Stored), err
}

// decideAll locks the proposals and applies the updates in order. It returns
// each changed record once, however many updates it had.
func (l *Ledger) decideAll(ctx context.Context, tx postgres.WriteTx, updates []Update) (changed []*govern.Record, _ []Outcome, _ error) {
	ids := make([]uuid.UUID, len(updates))
	for i, u := range updates {
		ids[i] = u.ID
	}
	records, err := tx.LockRecords(ctx, ids, slices.ContainsFunc(updates, func(u Update) bool { return u.Content != NoContent }))
	if err != nil {
		return nil, nil, err
	}
	if err := tx.LockGrants(ctx, records, slices.ContainsFunc(updates, func(u Update) bool { return u.WithGrants })); err != nil {
		return nil, nil, err
	}

	// Read once every lock is held, so that no decision rests on a time from before a wait.
	now := l.db.Clock.Now().Truncate(time.Microsecond)
	outcomes := make([]Outcome, len(updates))
	var audit []govern.AuditEntry
	var incomplete []*govern.Proposal
	for i, u := range updates {
		switch record := records[u.ID]; {
		case record == nil:
			outcomes[i].Err = ErrSkipped
		case !u.Reach.Covers(record.Scope):
			outcomes[i].Err = govern.NotFound("proposal")
		case record.WaitsForGrant(u.WithGrants, now):
			outcomes[i].Err = ErrSkipped
		default:
			record.Advance(now)
			steps := record.Change.Steps
			outcomes[i].Err = u.Decide(record, now)
			outcomes[i].Proposal = new(record.Proposal)
			if u.Audit != nil && record.Change.Steps > steps {
				audit = append(audit, *u.Audit)
			}
			if u.Content == WholeContent && outcomes[i].Err == nil && record.Body == nil {
				incomplete = append(incomplete, outcomes[i].Proposal)
			}
		}
	}
	for _, id := range ids {
		if record := records[id]; record != nil && record.Change.Steps > 0 {
			changed = append(changed, record)
			delete(records, id)
		}
	}
	return changed, outcomes, cmp.Or(tx.LoadContents(ctx, incomplete), tx.Audit(ctx, audit...))
}
