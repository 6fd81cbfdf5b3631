package app_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func waitForMetrics(t *testing.T, scrape func() map[string]float64, want map[string]float64) {
	t.Helper()
	for series, value := range want {
		governtest.Eventually(t, series, func() bool {
			got, exported := scrape()[series]
			return exported && got == value
		})
	}
}

func TestMetricsFollowTheWork(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	api := env.ServeMetrics(env.App)
	shop := env.Host("shop", governtest.Answering(http.StatusInternalServerError, http.StatusOK))
	id := shop.Propose()
	env.Get("wrong", "/api/action-proposals/"+id).Want(http.StatusUnauthorized)
	waitForMetrics(t, api, map[string]float64{
		`govern_http_requests_total{code="201",route="POST /api/action-proposals"}`:    1,
		`govern_http_requests_total{code="401",route="GET /api/action-proposals/:id"}`: 1,
		`govern_facts_total{status="proposed"}`:                                        1,
		`govern_facts_total{status="failed"}`:                                          0,
		`govern_backlog{host_state="up"}`:                                              1,
		`govern_workers`:                                                               0,
		`govern_database_up`:                                                           1,
		`govern_pool_max_connections{pool="hot"}`:                                      float64(env.App.DB.Hot.Pgx.Config().MaxConns),
	})
	if age := api()[`govern_backlog_oldest_age_seconds{host_state="up"}`]; age <= 0 || age > 600 {
		t.Errorf("the backlog's age is %f", age)
	}

	process := env.Open()
	env.Go(process.RunWorker)
	worker := env.ServeMetrics(process)
	env.WaitForStatus(id, client.StatusDelivered)
	shop.Report(id, "accepted").Want(http.StatusOK)
	shop.Report(id, "rejected").Want(http.StatusOK)
	waitForMetrics(t, worker, map[string]float64{
		`govern_attempts_total{outcome="failed"}`: 1, `govern_attempts_total{outcome="delivered"}`: 1, `govern_delivery_latency_seconds_count`: 1,
		`govern_backlog{host_state="up"}`: 0, `govern_backlog_oldest_age_seconds{host_state="up"}`: 0, `govern_workers`: 1, `govern_open_discrepancies`: 1,
	})

	cafe := env.Host("cafe", governtest.Answering(http.StatusServiceUnavailable))
	for range 6 {
		cafe.Propose()
	}
	waitForMetrics(t, api, map[string]float64{`govern_hosts_down`: 1, `govern_backlog{host_state="down"}`: 6, `govern_backlog{host_state="up"}`: 0})

	env.Get(env.AdminKey, "/api/"+id).Want(http.StatusNotFound)
	env.HoldFeed(shop)
	last := api()
	if lag := last["govern_feed_lag_seconds"]; lag < 3600 {
		t.Errorf("the feed's lag is %f, want an hour", lag)
	}
	for series := range last {
		if strings.Contains(series, id) || strings.Contains(series, "shop") {
			t.Errorf("a label has unbounded values: %s", series)
		}
	}
}

func TestWithoutTheDatabaseTheCountersStayAndTheGaugesAreNotZero(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	scrape := env.ServeMetrics(env.App)
	env.Host("shop", nil).Propose()
	env.App.DB.Pgx.Close()

	values := scrape()
	up, exported := values["govern_database_up"]
	if _, guessed := values[`govern_backlog{host_state="up"}`]; guessed || !exported || up != 0 || values[`govern_facts_total{status="proposed"}`] != 1 {
		t.Errorf("want govern_database_up 0, the counters, and no backlog; got %v", values)
	}
}
