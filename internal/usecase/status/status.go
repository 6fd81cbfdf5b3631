// Package status tells how the hosts and the workers are doing, for people and for Prometheus.
package status

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
)

const (
	// MaxBacklog is where the count of a host's backlog stops, so that asking stays cheap when things are worst.
	MaxBacklog = 100_000

	// A proposal is delivered in milliseconds, so one that has waited this long is held up by something.
	behindAfter = time.Minute
)

// Service runs the use-cases.
type Service struct {
	db *postgres.DB
}

// New returns a service.
func New(db *postgres.DB) *Service { return &Service{db: db} }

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

// Report is how a workspace's hosts, and the workers that all workspaces share, are doing.
type Report struct {
	At      time.Time         `json:"at"`
	Hosts   []Host            `json:"hosts"` // the worst first, then by backlog and name
	Workers []postgres.Worker `json:"workers"`
}

// Host is how one host is doing.
type Host struct {
	postgres.HostFigures
	Health           Health  `json:"health"`
	BacklogCapped    bool    `json:"backlog_capped"`     // there may be more than Backlog
	OldestAgeSeconds float64 `json:"oldest_age_seconds"` // zero with no backlog

	Troubles []Trouble `json:"troubles"` // the oldest first
}

// Report returns the report on the hosts in the key's reach.
func (s *Service) Report(ctx context.Context, key govern.Key) (Report, error) {
	if err := key.May(govern.ReadHosts); err != nil {
		return Report{}, err
	}
	return s.report(ctx, key.Reach)
}

func (s *Service) report(ctx context.Context, reach govern.Scope) (Report, error) {
	hosts, err := s.db.HostFigures(ctx, reach, MaxBacklog)
	if err != nil {
		return Report{}, err
	}
	report := Report{At: s.db.Clock.Now(), Hosts: make([]Host, len(hosts))}
	for i, figures := range hosts {
		report.Hosts[i] = assess(figures, report.At)
	}
	slices.SortFunc(report.Hosts, func(a, b Host) int {
		return cmp.Or(slices.Index(worstFirst, a.Health)-slices.Index(worstFirst, b.Health),
			cmp.Compare(b.Backlog, a.Backlog), strings.Compare(a.Name, b.Name))
	})
	report.Workers, err = s.db.Workers(ctx)
	return report, err
}

func assess(f postgres.HostFigures, now time.Time) Host {
	oldestAge := max(0, now.Sub(*cmp.Or(f.OldestWaitingAt, &now)))
	host := Host{HostFigures: f, BacklogCapped: f.Backlog >= MaxBacklog, OldestAgeSeconds: oldestAge.Round(time.Millisecond).Seconds()}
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
