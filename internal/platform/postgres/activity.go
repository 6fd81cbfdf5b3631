package postgres

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tonetify/govern/internal/platform/postgres/db"
)

// Activity is what one worker's attempts to a host came to since its last report.
type Activity struct {
	Delivered, Failed            int64
	LastSuccessAt, LastFailureAt time.Time
	LastError                    string
}

// AddActivity adds to each host's figures.
func (s Store) AddActivity(ctx context.Context, byHost map[int64]Activity) error {
	// In id order, or two workers deadlock.
	p := db.AddActivityParams{HostID: slices.Sorted(maps.Keys(byHost))}
	for _, hostID := range p.HostID {
		a := byHost[hostID]
		p.Delivered = append(p.Delivered, a.Delivered)
		p.Failed = append(p.Failed, a.Failed)
		p.LastSuccessAt = append(p.LastSuccessAt, a.LastSuccessAt)
		p.LastFailureAt = append(p.LastFailureAt, a.LastFailureAt)
		p.LastError = append(p.LastError, a.LastError)
	}
	return s.q.AddActivity(ctx, p)
}
