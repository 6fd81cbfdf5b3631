// Package ledger is the only path by which a proposal's record changes. It locks the row, loads
// the history, calls the caller's decision, which is a method of govern.Record, and stores the
// result. Writes that arrive while a transaction is in flight are batched into the next one.
package ledger

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/batch"
	"github.com/tonetify/govern/internal/platform/deadline"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/queue"
	"github.com/tonetify/govern/internal/platform/telemetry"
)

const backgroundLinger = 20 * time.Millisecond

// Ledger reads and writes proposals. Every write is durable before it returns.
type Ledger struct {
	db      *postgres.DB
	queue   *queue.Queue
	log     *slog.Logger
	metrics *telemetry.Metrics

	*watchers
	creates    batch.Batcher[*govern.Draft, Creation]
	reads      batch.Batcher[uuid.UUID, *govern.Proposal]
	contents   batch.Batcher[*govern.Proposal, govern.Content]
	updates    batch.Batcher[Update, Outcome]
	background batch.Batcher[Update, Outcome]
	// Permits and redemptions have their own batcher, which does not overlap: two
	// batches would contend for the same grants.
	authorisations batch.Batcher[Update, Outcome]
}

// New returns a ledger. Close it before the database.
func New(db *postgres.DB, q *queue.Queue, log *slog.Logger, metrics *telemetry.Metrics) *Ledger {
	l := &Ledger{db: db, queue: q, log: log, metrics: metrics, watchers: newWatchers(db, log)}
	l.creates.Run, l.creates.Isolate = l.createAll, postgres.RolledBack
	l.creates.Size = func(d *govern.Draft) int { return d.Size }
	l.creates.Overlaps, l.updates.Overlaps = true, true
	l.background.Linger = backgroundLinger
	l.reads.Run = l.readAll
	l.contents.Run, l.contents.Size = db.Hot.Contents, func(p *govern.Proposal) int { return p.Size }
	for _, b := range []*batch.Batcher[Update, Outcome]{&l.updates, &l.background, &l.authorisations} {
		b.Run, b.Isolate = l.ApplyAll, postgres.RolledBack
		b.Size = func(u Update) int { return u.Size }
	}
	return l
}

// Close sends the notifications that are still due.
func (l *Ledger) Close() {
	l.stopWatching()
	l.queue.Flush()
}

// Creation is what became of a draft.
type Creation int

// The results of Create. Only Created stores anything.
const (
	Created     Creation = iota + 1
	KeyTaken             // another proposal has its idempotency key
	HostChanged          // its host has changed since it was admitted, so it must be admitted again
)

// Create stores a draft with its fact and its job.
func (l *Ledger) Create(ctx context.Context, draft *govern.Draft) (Creation, error) {
	return l.creates.Do(ctx, draft)
}

func (l *Ledger) createAll(ctx context.Context, drafts []*govern.Draft) ([]Creation, error) {
	written, err := l.write(ctx, func(postgres.WriteTx) (postgres.Changes, error) { return postgres.Changes{Drafts: drafts}, nil })
	creations := make([]Creation, len(drafts))
	for i, draft := range drafts {
		switch {
		case slices.Contains(written.KeyTaken, draft.ID):
			creations[i] = KeyTaken
		case slices.Contains(written.HostChanged, draft.ID):
			creations[i] = HostChanged
		default:
			creations[i] = Created
		}
	}
	return creations, err
}

// Read returns a proposal as it is now. Its content comes with it if it is small; see LoadContent.
func (l *Ledger) Read(ctx context.Context, reach govern.Scope, id uuid.UUID) (*govern.Proposal, error) {
	proposal, err := l.reads.Do(ctx, id)
	if err != nil {
		return nil, err
	}
	if proposal == nil || !reach.Covers(proposal.Scope) {
		return nil, govern.NotFound("proposal")
	}
	return proposal, nil
}

func (l *Ledger) readAll(ctx context.Context, ids []uuid.UUID) ([]*govern.Proposal, error) {
	found, err := l.db.Hot.Proposals(ctx, ids)
	proposals := make([]*govern.Proposal, len(ids))
	for i, id := range ids {
		if proposal := found[id]; proposal != nil {
			proposals[i] = new(*proposal) // two callers can ask for one, and each may load its content
		}
	}
	return proposals, err
}

// LoadContent loads the content of a proposal that was read without it. The
// caller must have reserved memory for its Size.
func (l *Ledger) LoadContent(ctx context.Context, p *govern.Proposal) (err error) {
	if p.Body != nil {
		return nil
	}
	p.Content, err = deadline.Promptly(ctx, func(ctx context.Context) (govern.Content, error) { return l.contents.Do(ctx, p) })
	if err == nil && p.Body == nil {
		return govern.NotFound("proposal")
	}
	return err
}

// write commits the changes that decide returns together with their jobs, and then tells whoever waits for them.
func (l *Ledger) write(ctx context.Context, decide func(postgres.WriteTx) (postgres.Changes, error)) (postgres.Written, error) {
	var notice string
	written, err := l.db.Hot.Write(ctx, func(tx postgres.WriteTx) (postgres.Changes, error) {
		changes, err := decide(tx)
		notice = queue.SingleJobNotice(changes.Records())
		changes.JobNotice = notice
		return changes, err
	})
	if err != nil {
		return written, err
	}
	if notice == "" {
		l.queue.WakeFor(written.Stored)
	}
	l.announce(written.Stored)
	for _, record := range written.Stored {
		l.report(ctx, record)
	}
	return written, nil
}
