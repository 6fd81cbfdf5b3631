package queue

import (
	"context"
	"fmt"
	"time"

	"github.com/tonetify/govern/internal/platform/postgres"
)

const (
	// A worker that lost only its session has this long to come back, as when
	// the database's address leads to a standby for a few seconds.
	missingGrace = 3400 * time.Millisecond

	// A restart of the database drops every worker's lock. A worker waits this long after
	// reconnecting before it looks for dead workers, so that the others have time to reconnect too.
	reconnectGrace = 2 * time.Second
)

// Orphans returns the deliveries that were under way at workers which have died. River alone
// would rescue them only after the job timeout. Call it regularly, from one goroutine.
func (r *Runner) Orphans(ctx context.Context) (orphans []postgres.JobRef, _ error) {
	previous := r.missing
	r.missing = map[string]time.Time{}
	workers, err := r.db.Hot.Workers(ctx)
	if err != nil {
		return nil, fmt.Errorf("list workers: %w", err)
	}
	var alive []string
	settled := false
	for _, w := range workers {
		alive = append(alive, workerID(w.ID))
		settled = settled || w.ID == r.id && w.PresentSeconds >= reconnectGrace.Seconds()
	}
	if !settled {
		return nil, nil
	}
	held, err := r.db.Hot.RunningJobsExcept(ctx, alive)
	if err != nil {
		return nil, fmt.Errorf("list running jobs: %w", err)
	}
	for worker, jobs := range held {
		since, missed := previous[worker]
		if !missed {
			since = time.Now()
		}
		r.missing[worker] = since
		if time.Since(since) >= missingGrace {
			orphans = append(orphans, jobs...)
		}
	}
	return orphans, nil
}
