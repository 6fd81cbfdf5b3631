package postgres

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/tonetify/govern/internal/postgres/db"
)

// TroubledHost is a host that is down, or whose backlog is to be made due.
type TroubledHost struct {
	HostID int64
	Down   bool
	WakeAt *time.Time
}

// Activity is what one worker saw of a host in a moment.
type Activity struct {
	Delivered, Failed            int64
	LastSuccessAt, LastFailureAt time.Time
	LastError                    string
}

// TroubledHosts returns the hosts that need a worker's attention.
func (s Store) TroubledHosts(ctx context.Context) ([]TroubledHost, error) {
	rows, err := s.q.TroubledHosts(ctx)
	return convert(rows, func(row db.TroubledHostsRow) TroubledHost { return TroubledHost(row) }), err
}

// MarkHostDown stops attempts to a host, and allows no probe before the given time.
func (s Store) MarkHostDown(ctx context.Context, hostID int64, probeAt time.Time) error {
	return s.q.MarkHostDown(ctx, probeAt, hostID)
}

// MarkSilentHostDown marks a host as down if deliveries wait for it, and no worker has made one since the given time.
func (s Store) MarkSilentHostDown(ctx context.Context, hostID int64, since time.Time) error {
	return s.q.MarkSilentHostDown(ctx, since, hostID)
}

// MarkHostUp ends any outage, and asks the workers to make the host's whole backlog due.
func (s Store) MarkHostUp(ctx context.Context, hostID int64, now time.Time) error {
	return s.q.MarkHostUp(ctx, now, hostID)
}

// EndWake notes that the backlog has been made due, unless that has been asked for again since.
func (s Store) EndWake(ctx context.Context, hostID int64, wakeAt time.Time) error {
	return s.q.EndWake(ctx, hostID, wakeAt)
}

// ClaimProbes returns the hosts that this worker is to probe now. No other gets them before next.
func (s Store) ClaimProbes(ctx context.Context, now, next time.Time) ([]int64, error) {
	return s.q.ClaimProbes(ctx, next, now)
}

// RecordFailedProbe counts a probe, and allows no other before the given time.
func (s Store) RecordFailedProbe(ctx context.Context, hostID int64, probeAt time.Time) error {
	return s.q.RecordFailedProbe(ctx, probeAt, hostID)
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
