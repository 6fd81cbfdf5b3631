package postgres

import (
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/outage"
)

// HostFigures are what is on record of a host's deliveries. A time is nil if there is none.
type HostFigures struct {
	govern.Host
	Backlog           int64      `json:"backlog"`
	Held              int64      `json:"held"`              // of the backlog, waiting for a probe to get through or for a slot
	OldestWaitingAt   *time.Time `json:"oldest_waiting_at"` // when the backlog's oldest proposal was created
	LastSuccessAt     *time.Time `json:"last_success_at"`
	LastFailureAt     *time.Time `json:"last_failure_at"`
	LastError         string     `json:"last_error"` // of the last failure, however long ago
	DownSince         *time.Time `json:"down_since"`
	FailedProbes      int64      `json:"failed_probes"`
	OpenDiscrepancies int64      `json:"open_discrepancies"`

	Outage *outage.Host `json:"-"`
}

// HourOfActivity is what a host's attempts came to in one hour.
type HourOfActivity struct {
	Host              string
	Hour              int // counted from the time asked for
	Delivered, Failed int64
}

// HostFigures returns the figures of the hosts within a reach.
// It stops counting a host's backlog at maxBacklog.
func (s Store) HostFigures(ctx context.Context, reach govern.Scope, maxBacklog int) ([]HostFigures, error) {
	rows, err := s.q.HostStatuses(ctx, int4(maxBacklog), reach.WorkspaceID, reach.HostID)
	if err != nil {
		return nil, err
	}
	hosts := make([]HostFigures, len(rows))
	for i, row := range rows {
		figures := HostFigures{
			Host: govern.Host(row.Host), Backlog: row.Backlog, Held: row.Held, OpenDiscrepancies: row.OpenDiscrepancies,
			LastSuccessAt: row.LastSuccessAt, LastFailureAt: row.LastFailureAt, LastError: row.LastError,
			DownSince: row.DownSince, FailedProbes: row.FailedProbes,
		}
		if row.OldestID != uuid.Nil {
			figures.OldestWaitingAt = new(govern.IDTime(row.OldestID))
		}
		if figures.Outage, err = decodeOutage(row.Host.ID, row.Outage); err != nil {
			return nil, err
		}
		hosts[i] = figures
	}
	return hosts, nil
}

// HostActivity returns the hours, from since on, in which the hosts within a reach had attempts.
func (s Store) HostActivity(ctx context.Context, reach govern.Scope, since time.Time) (hours []HourOfActivity, _ error) {
	rows, err := s.q.HostActivity(ctx, since, reach.WorkspaceID, reach.HostID)
	for _, row := range rows {
		for i, hour := range row.Hours {
			hours = append(hours, HourOfActivity{row.Name, int(hour), row.Delivered[i], row.Failed[i]})
		}
	}
	return hours, err
}

// FeedLag returns how long the oldest committed event has been held back from the feed.
func (s Store) FeedLag(ctx context.Context, now time.Time) (time.Duration, error) {
	horizon, err := s.q.FeedHorizon(ctx)
	if err != nil {
		return 0, err
	}
	seconds, err := s.q.FeedLag(ctx, now, horizon)
	return max(0, time.Duration(seconds*float64(time.Second))), err
}
