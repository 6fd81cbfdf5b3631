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

	// A restart of the database drops every worker's lock. One that has just
	// come back itself must give the others time to.
	settleTime = 2 * time.Second
)

// Orphans returns the deliveries that were under way at workers which are now
// dead. River would wait out their timeout. Call it regularly, from one goroutine.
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
		settled = settled || w.ID == r.id && w.PresentSeconds >= settleTime.Seconds()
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
