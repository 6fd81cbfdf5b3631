package status

import (
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// scrapeTimeout is well within Prometheus's own, so that a silent database does not hide the counters too.
const scrapeTimeout = 3 * time.Second

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc("govern_"+name, help, labels, nil)
}

// No label names a host: there may be thousands, and `govern status` says which.
var (
	databaseUp        = describe("database_up", "1 if this process could read the installation's gauges from the database.")
	backlog           = describe("backlog", "Proposals that wait for delivery, by whether their host is up or down.", "host_state")
	backlogAge        = describe("backlog_oldest_age_seconds", "Time since the oldest waiting proposal was created.", "host_state")
	backlogHeld       = describe("backlog_held", "Proposals of the backlog that are held, and so need no worker.", "host_state")
	troubles          = describe("troubles", "Tenants, kinds and sinks that take nothing, at hosts that are not down.", "state")
	hostsDown         = describe("hosts_down", "Hosts that are being probed, and have taken nothing since that began.")
	openDiscrepancies = describe("open_discrepancies", "Discrepancies that nobody has resolved.")
	feedLag           = describe("feed_lag_seconds", "Time that the oldest committed event has been held back from the feed.")
	liveWorkers       = describe("workers", "Workers that are alive.")

	poolConnections = describe("pool_connections", "This process's database connections.", "pool", "state")
	poolLimit       = describe("pool_max_connections", "The most connections that a pool opens.", "pool")
	poolWait        = describe("pool_wait_seconds_total", "Time spent waiting for a connection.", "pool")
)

// Gauges returns a collector of the whole installation's figures, which it reads at each scrape, and of this process's pools.
func (s *Service) Gauges(log *slog.Logger) prometheus.Collector { return gauges{s, log} }

type gauges struct {
	service *Service
	log     *slog.Logger
}

func (gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		databaseUp, backlog, backlogAge, backlogHeld, troubles, hostsDown, openDiscrepancies, feedLag, liveWorkers,
		poolConnections, poolLimit, poolWait,
	} {
		out <- desc
	}
}

func (g gauges) Collect(out chan<- prometheus.Metric) {
	collectPool(out, "general", g.service.db.Pool)
	collectPool(out, "hot", g.service.db.Hot)

	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	// Unknown figures are left out rather than given as zero, which would end an alert or scale the workers down.
	if err := g.collectInstallation(ctx, out); err != nil {
		g.log.WarnContext(ctx, "could not read the gauges", "error", err)
		out <- gauge(databaseUp, 0)
		return
	}
	out <- gauge(databaseUp, 1)
}

func (g gauges) collectInstallation(ctx context.Context, out chan<- prometheus.Metric) error {
	report, err := g.service.report(ctx, govern.Everywhere)
	if err != nil {
		return err
	}
	lag, err := g.service.db.FeedLag(ctx, report.At)
	if err != nil {
		return err
	}
	type totals struct{ hosts, backlog, held, oldestAge float64 }
	var up, down totals
	var discrepancies int64
	byState := map[string]float64{"held": 0, "rejecting": 0}
	for _, host := range report.Hosts {
		t := &up
		if host.Health == HealthDown {
			t = &down
		}
		*t = totals{t.hosts + 1, t.backlog + float64(host.Backlog), t.held + float64(host.Held), max(t.oldestAge, host.OldestAgeSeconds)}
		discrepancies += host.OpenDiscrepancies
		if host.Health == HealthFailing {
			for _, trouble := range host.Troubles {
				byState[trouble.State()]++
			}
		}
	}
	for state, n := range byState {
		out <- gauge(troubles, n, state)
	}
	for state, t := range map[string]totals{"up": up, "down": down} {
		out <- gauge(backlog, t.backlog, state)
		out <- gauge(backlogHeld, t.held, state)
		out <- gauge(backlogAge, t.oldestAge, state)
	}
	out <- gauge(hostsDown, down.hosts)
	out <- gauge(openDiscrepancies, float64(discrepancies))
	out <- gauge(feedLag, lag.Seconds())
	out <- gauge(liveWorkers, float64(len(report.Workers)))
	return nil
}

func collectPool(out chan<- prometheus.Metric, name string, pool postgres.Pool) {
	stat := pool.Pgx.Stat()
	out <- gauge(poolConnections, float64(stat.AcquiredConns()), name, "busy")
	out <- gauge(poolConnections, float64(stat.IdleConns()), name, "idle")
	out <- gauge(poolLimit, float64(stat.MaxConns()), name)
	out <- prometheus.MustNewConstMetric(poolWait, prometheus.CounterValue, stat.EmptyAcquireWaitTime().Seconds(), name)
}

func gauge(desc *prometheus.Desc, value float64, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
}
