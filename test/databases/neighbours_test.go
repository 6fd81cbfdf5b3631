package databases_test

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

// outsideGovern describes every table, index, type and function that is not in the schema govern.
const outsideGovern = `SELECT coalesce(string_agg(what, ' ' ORDER BY what), '') FROM (
		SELECT relnamespace AS place, relname || coalesce(reloptions::text, '') AS what FROM pg_class
		UNION ALL SELECT typnamespace, typname FROM pg_type UNION ALL SELECT pronamespace, proname FROM pg_proc
	) things WHERE place::regnamespace::text NOT IN ('govern', 'pg_catalog', 'pg_toast', 'information_schema')`

type emailArgs struct{}

func (emailArgs) Kind() string { return "email" }

func TestAnotherApplicationNoticesNothing(t *testing.T) {
	t.Parallel()
	databaseURL := pgtest.NewDatabase(t, nil)
	pgtest.Exec(t, databaseURL, `CREATE TABLE events (name text); CREATE TABLE proposals (name text);
		CREATE TABLE goose_db_version (id serial, version_id bigint, is_applied boolean, tstamp timestamp);
		INSERT INTO goose_db_version (version_id, is_applied) VALUES (0, true), (20260101120000, true)`)
	pool, err := pgxpool.New(t.Context(), databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(pool.Close)
	quiet := slog.New(slog.DiscardHandler)
	migrator, _ := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: quiet}) // the default line exists
	if _, err := migrator.Migrate(t.Context(), rivermigrate.DirectionUp, nil); err != nil {
		t.Fatal(err)
	}
	before := pgtest.Value[string](t, databaseURL, outsideGovern)

	// Govern starts first, so that it would be River's leader if the two shared one.
	env := governtest.Install(t, databaseURL)
	env.StartWorker()
	host := env.Host("shop", nil)
	runLoop(env, host)

	var worked atomic.Int64
	workers := river.NewWorkers()
	river.AddWorker(workers, river.WorkFunc(func(context.Context, *river.Job[emailArgs]) error {
		worked.Add(1)
		return nil
	}))
	neighbour, err := river.NewClient(riverpgxv5.New(pool), &river.Config{
		Logger: quiet, Workers: workers, Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: 5}},
		PeriodicJobs: []*river.PeriodicJob{river.NewPeriodicJob(river.PeriodicInterval(time.Hour),
			func() (river.JobArgs, *river.InsertOpts) { return emailArgs{}, nil }, &river.PeriodicJobOpts{RunOnStart: true})},
	})
	env.Must(err)
	env.Must(neighbour.Start(t.Context()))
	t.Cleanup(func() { <-neighbour.Stopped() })
	const jobs = 20
	for range jobs {
		_, err := neighbour.Insert(t.Context(), emailArgs{}, nil)
		env.Must(err)
	}
	runLoop(env, host)

	governtest.Eventually(t, "the neighbour's jobs, the periodic one too, to be worked once and kept", func() bool {
		return worked.Load() == jobs+1 && env.Count(`SELECT count(*) FROM public.river_job WHERE state = 'completed' AND attempt = 1`) == jobs+1
	})
	if after := pgtest.Value[string](t, databaseURL, outsideGovern); after != before {
		t.Errorf("what is outside Govern's schema changed from\n%s\nto\n%s", before, after)
	}
	if n := env.Count(`SELECT count(*) FROM public.goose_db_version`); n != 2 {
		t.Errorf("the neighbour's goose_db_version has %d rows, want its own 2", n)
	}
	wantSaid(t, env.CLIWith("", []string{"GOVERN_SCHEMA=public"}, "migrate"), 1, "GOVERN_SCHEMA", "another application")
}

func TestTwoGovernsShareADatabase(t *testing.T) {
	t.Parallel()
	first := governtest.New(t)
	// The schema's name is a reserved word, and the search path leads to the other installation.
	address := parse(t, first.App.Config.Database.URL)
	query := address.Query()
	query.Set("search_path", "govern")
	address.RawQuery = query.Encode()
	second := governtest.Install(t, address.String(), "GOVERN_SCHEMA=user")
	awaitWorkers(first, 1)
	awaitWorkers(second, 0)

	first.Hold(`SELECT pg_advisory_xact_lock(hashtext('govern registry govern'))`)
	host := second.Host("shop", nil)
	second.StartWorker()
	runLoop(second, host)
	awaitWorkers(first, 1)
	if n := first.Count(`SELECT (SELECT count(*) FROM proposals) + (SELECT count(*) FROM hosts)`); n != 0 {
		t.Errorf("the first installation gained %d rows", n)
	}
}

func TestASchemaNeverHidesTheTablesOfItsRolesOtherApplication(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	pgtest.Exec(t, server.URL, `CREATE ROLE govern LOGIN PASSWORD 'secret'`, `CREATE DATABASE shared OWNER govern`)
	databaseURL := "postgres://govern:secret@" + pgtest.Address(server.URL) + "/shared"
	pgtest.Exec(t, databaseURL, `CREATE TABLE events AS SELECT 'theirs' AS name`)
	bare := &governtest.Env{T: t, Settings: []string{"DATABASE_URL=" + databaseURL}}
	wantSaid(t, bare.CLI("migrate"), 1, "public.events", "SET search_path = public")

	pgtest.Exec(t, databaseURL, `ALTER ROLE govern SET search_path = public`)
	wantSaid(t, bare.CLI("migrate"), 0)
	if name := pgtest.Value[string](t, databaseURL, `SELECT name FROM events`); name != "theirs" {
		t.Errorf("the other application reads %q", name)
	}
}
