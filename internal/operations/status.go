package operations

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres"
)

const (
	// MaxBacklog is where the count of a host's backlog stops, so that asking stays cheap when things are worst.
	MaxBacklog = 100_000

	// A proposal is delivered in milliseconds, so one that has waited this long is held up by something.
	behindAfter = time.Minute
)

// Health says in a word how a host is doing.
type Health string

// The healths.
const (
	HealthDown      Health = "down"      // it is being probed, and has taken nothing since that trouble began
	HealthFailing   Health = "failing"   // proposals wait, and its last attempt failed or it takes none of some tenant, kind or sink
	HealthBehind    Health = "behind"    // a proposal has waited for over a minute
	HealthAttention Health = "attention" // deliveries are well, but a discrepancy is open
	HealthHealthy   Health = "healthy"
	HealthIdle      Health = "idle" // nothing waits, and nothing has been delivered yet
)

var worstFirst = []Health{HealthDown, HealthFailing, HealthBehind, HealthAttention, HealthHealthy, HealthIdle}

// Troubled reports whether someone should look at the host.
func (h Health) Troubled() bool { return h != HealthHealthy && h != HealthIdle }

// Status is how a workspace's hosts, and the workers that all workspaces share, are doing.
type Status struct {
	At      time.Time         `json:"at"`
	Hosts   []HostStatus      `json:"hosts"` // the worst first, then by backlog and name
	Workers []postgres.Worker `json:"workers"`
}

// HostStatus is how one host is doing.
type HostStatus struct {
	postgres.HostFigures
	Health           Health  `json:"health"`
	BacklogCapped    bool    `json:"backlog_capped"`     // there may be more than Backlog
	OldestAgeSeconds float64 `json:"oldest_age_seconds"` // zero with no backlog

	Troubles []Trouble `json:"troubles"` // the oldest first
}

// Status returns the status of the hosts in the key's reach.
func (s *Service) Status(ctx context.Context, key govern.Key) (Status, error) {
	if err := key.May(govern.ReadHosts); err != nil {
		return Status{}, err
	}
	return s.status(ctx, key.Reach)
}

func (s *Service) status(ctx context.Context, reach govern.Scope) (Status, error) {
	hosts, err := s.db.HostFigures(ctx, reach, MaxBacklog)
	if err != nil {
		return Status{}, err
	}
	status := Status{At: s.db.Clock.Now(), Hosts: make([]HostStatus, len(hosts))}
	for i, figures := range hosts {
		status.Hosts[i] = assess(figures, status.At)
	}
	slices.SortFunc(status.Hosts, func(a, b HostStatus) int {
		return cmp.Or(slices.Index(worstFirst, a.Health)-slices.Index(worstFirst, b.Health),
			cmp.Compare(b.Backlog, a.Backlog), strings.Compare(a.Name, b.Name))
	})
	status.Workers, err = s.db.Workers(ctx)
	return status, err
}

func assess(f postgres.HostFigures, now time.Time) HostStatus {
	oldestAge := max(0, now.Sub(*cmp.Or(f.OldestWaitingAt, &now)))
	host := HostStatus{HostFigures: f, BacklogCapped: f.Backlog >= MaxBacklog, OldestAgeSeconds: oldestAge.Round(time.Millisecond).Seconds()}
	host.Troubles = troublesOf(f.Outage)
	lastFailed := f.LastFailureAt != nil && (f.LastSuccessAt == nil || f.LastFailureAt.After(*f.LastSuccessAt))
	switch {
	case f.DownSince != nil:
		host.Health = HealthDown
	case f.Backlog > 0 && (lastFailed || len(host.Troubles) > 0):
		host.Health = HealthFailing
	case oldestAge > behindAfter:
		host.Health = HealthBehind
	case f.OpenDiscrepancies > 0:
		host.Health = HealthAttention
	case f.Backlog == 0 && f.LastSuccessAt == nil:
		host.Health = HealthIdle
	default:
		host.Health = HealthHealthy
	}
	return host
}
