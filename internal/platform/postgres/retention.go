package postgres

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// Prunable is a finished proposal that retention has yet to empty.
type Prunable struct {
	ID          uuid.UUID
	AskedExpiry string
	Content     govern.Content
}

// Pruned is what stays of a proposal's content.
type Pruned struct {
	ID          uuid.UUID
	Fingerprint []byte
	Content     govern.Content
}

// LockPrunable locks the oldest finished proposals that were created before a time, have no
// open discrepancy, and have gained no event since another. It stops at about maxBytes of content.
func (tx Tx) LockPrunable(ctx context.Context, createdBefore, quietSince time.Time, limit int, maxBytes int64) ([]Prunable, error) {
	rows, err := tx.q.LockPrunable(ctx, db.LockPrunableParams{
		Below: govern.FirstIDAt(createdBefore), QuietSince: quietSince, MaxRows: int4(limit), MaxBytes: maxBytes,
	})
	return convert(rows, func(row db.LockPrunableRow) Prunable {
		return Prunable{row.ID, row.AskedExpiry, govern.Content{Body: row.Body, Metadata: row.Metadata}}
	}), err
}

// Prune replaces the content and the title of locked proposals, and deletes their attempts.
func (tx Tx) Prune(ctx context.Context, proposals []Pruned, title string) error {
	p := db.PruneParams{Title: title}
	for _, pruned := range proposals {
		p.ID = append(p.ID, pruned.ID)
		p.Fingerprint = append(p.Fingerprint, pruned.Fingerprint)
		p.Body = append(p.Body, pruned.Content.Body)
		p.Metadata = append(p.Metadata, pruned.Content.Metadata)
	}
	return tx.q.Prune(ctx, p)
}

// DeleteToolCalls deletes at most limit calls that began before a time, and counts them.
func (s Store) DeleteToolCalls(ctx context.Context, before time.Time, limit int) (int64, error) {
	return s.q.DeleteToolCalls(ctx, govern.FirstIDAt(before), int4(limit))
}

// DeleteActivity deletes at most limit hours of hosts' activity from before a time, and counts them.
func (s Store) DeleteActivity(ctx context.Context, before time.Time, limit int) (int64, error) {
	return s.q.DeleteActivity(ctx, before, int4(limit))
}
