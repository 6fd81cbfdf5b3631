package status_test

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/usecase/status"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

func TestStatusPutsTroubleFirst(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := func(name, health string) *governtest.Host {
		h := env.Host(name, nil)
		env.Exec(`UPDATE host_health SET `+health+` WHERE host_id = (SELECT id FROM hosts WHERE name = $1)`, name)
		return h
	}
	const recovered = `last_failure_at = now() - interval '1 hour', last_success_at = now()`
	env.Host("a unused", nil)
	host("b recovered", recovered).Propose()
	host("c failed long ago", `last_failure_at = now(), last_success_at = now() - interval '1 hour'`)
	contradicted := host("d contradicted", recovered)
	id := contradicted.Propose()
	contradicted.Report(id, "rejected").Want(http.StatusOK)
	contradicted.Report(id, "executed").Want(http.StatusOK)
	slow := host("e slow", recovered)
	slow.Propose()
	anHourOld := govern.FirstIDAt(time.Now().Add(-time.Hour))
	anHourOld[6] = 0x70 // the version
	env.Exec(`UPDATE proposal_states SET proposal_id = $2 WHERE proposal_id = $1`, slow.Propose(), anHourOld)
	host("f failing", `last_failure_at = now()`).Propose()
	host("g down", `down_since = now()`)

	report, err := env.App.Status.Report(t.Context(), env.Operator)
	env.Must(err)
	var got []string
	for _, h := range report.Hosts {
		got = append(got, fmt.Sprintf("%s: %s, %d waiting for %.0f h, %d open", h.Name, h.Health, h.Backlog, h.OldestAgeSeconds/3600, h.OpenDiscrepancies))
	}
	want := []string{
		"g down: down, 0 waiting for 0 h, 0 open",
		"f failing: failing, 1 waiting for 0 h, 0 open",
		"e slow: behind, 2 waiting for 1 h, 0 open",
		"d contradicted: attention, 0 waiting for 0 h, 1 open",
		"b recovered: healthy, 1 waiting for 0 h, 0 open",
		"c failed long ago: healthy, 0 waiting for 0 h, 0 open",
		"a unused: idle, 0 waiting for 0 h, 0 open",
	}
	if !slices.Equal(got, want) || len(report.Workers) != 0 {
		t.Errorf("got %d workers and\n%q\nwant none and\n%q", len(report.Workers), got, want)
	}

	figures, err := env.App.DB.HostFigures(t.Context(), env.Operator.Reach, 1)
	env.Must(err)
	for _, f := range figures {
		if f.Backlog > 1 {
			t.Errorf("%s's backlog was counted to %d, past the limit of 1", f.Name, f.Backlog)
		}
	}
}

func TestActivityIsTheLastDayByHour(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil)
	env.Host("cafe", nil)
	env.Host("unused", nil)
	// Each hour's count of deliveries is its own number, so the test holds even if the hour turns under it.
	env.Exec(`INSERT INTO host_activity SELECT id, hour, extract(epoch FROM hour) / 3600, 1
		FROM hosts, generate_series(0, 30) ago, LATERAL (SELECT date_trunc('hour', now(), 'UTC') - ago * interval '1 hour' AS hour) h WHERE name <> 'unused'`)

	activity, err := env.App.Status.Activity(t.Context(), env.Operator)
	env.Must(err)
	if age := time.Since(activity.Since); age < 23*time.Hour || age > 24*time.Hour+time.Minute {
		t.Errorf("the day began %s ago", age)
	}
	for i := range 23 {
		want := status.Tally{Delivered: activity.Since.Unix()/3600 + int64(i), Failed: 1}
		if got := activity.ByHost["shop"][i]; got != want || activity.Total[i].Failed != 2 {
			t.Errorf("hour %d is %v of %v, want %v of twice that", i, got, activity.Total[i], want)
		}
	}
	if sum := activity.ByHost["unused"].Sum(); sum != (status.Tally{}) || activity.Total.Sum().Failed < 46 {
		t.Errorf("an unused host has %v of %v", sum, activity.Total.Sum())
	}
}

// BenchmarkOverview has 1,000 hosts and a million proposals, of which 100,000 wait for one host.
func BenchmarkOverview(b *testing.B) {
	env := governtest.NewWithoutWorker(b)
	id := env.Host("shop", nil).Propose()
	env.Exec(`WITH added AS (INSERT INTO hosts (workspace_id, name) SELECT $1, 'host_' || i FROM generate_series(2, 1000) i RETURNING id)
		INSERT INTO host_health (host_id) SELECT id FROM added`, env.Operator.Reach.WorkspaceID)
	env.Exec(`INSERT INTO host_activity SELECT id, date_trunc('hour', now(), 'UTC') - ago * interval '1 hour', 100, 1 FROM hosts, generate_series(0, 47) ago`)
	env.Exec(`INSERT INTO proposal_states SELECT copy.* FROM proposal_states o, generate_series(1, 999999) i, jsonb_populate_record(o,
		jsonb_build_object('proposal_id', lpad(to_hex(i), 32, '0')) ||
		CASE WHEN i > 900000 THEN '{}' ELSE jsonb_build_object('host_id', 1 + i % 1000, 'next_attempt_at', NULL, 'due_at', NULL, 'status', 'executed') END) copy
		WHERE o.proposal_id = $1`, id)
	env.Exec(`VACUUM ANALYZE`)
	b.Run("status", func(b *testing.B) {
		for b.Loop() {
			if report, err := env.App.Status.Report(b.Context(), env.Operator); err != nil || !report.Hosts[0].BacklogCapped {
				b.Fatal("want the large backlog first:", err)
			}
		}
	})
	b.Run("activity", func(b *testing.B) {
		for b.Loop() {
			if activity, err := env.App.Status.Activity(b.Context(), env.Operator); err != nil || len(activity.ByHost) != 1000 {
				b.Fatal("want every host:", err)
			}
		}
	})
}
