package postgres

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// JobRef is a waiting delivery, and the job that it had when it was read.
type JobRef struct {
	ProposalID uuid.UUID
	JobID      int64
}

// SweepCursor is a place in the backlog. The zero value is its start.
type SweepCursor struct {
	hostID     int64
	proposalID uuid.UUID
}

// CountBacklog counts a profile's waiting deliveries.
func (s Store) CountBacklog(ctx context.Context, profile govern.Scope) (int64, error) {
	return s.q.CountBacklog(ctx, profile.HostID, profile.ProfileID)
}

// SweepBacklog looks at up to limit waiting deliveries, and returns those whose
// job is gone, finished or stuck. After the end of the backlog comes its start.
func (s Store) SweepBacklog(ctx context.Context, at SweepCursor, stuckBefore time.Time, limit int) (lost []JobRef, next SweepCursor, err error) {
	rows, err := s.q.SweepBacklog(ctx, db.SweepBacklogParams{
		AfterHostID: at.hostID, AfterID: at.proposalID, StuckBefore: stuckBefore, MaxRows: int4(limit),
	})
	for _, row := range rows {
		if row.Lost {
			lost = append(lost, JobRef{row.ProposalID, row.JobID})
		}
	}
	if len(rows) == limit {
		next = SweepCursor{rows[limit-1].HostID, rows[limit-1].ProposalID}
	}
	return lost, next, err
}
