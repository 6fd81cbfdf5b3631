//go:build upgrade

package upgrade_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tonetify/govern/test/system/neighbour"

	"github.com/jackc/pgx/v5"
)

func TestUpgradeKeepsEverything(t *testing.T) {
	t.Parallel()
	for name, l := range map[string]layout{
		"alone":              {},
		"into GOVERN_SCHEMA": {schema: "approvals"},
		// The default search_path begins with the role's name, so it leads to the new schema as soon as that exists.
		"as the role govern":       {role: "govern"},
		"already in its schema":    {role: "govern", prepare: "CREATE SCHEMA govern"},
		"from a schema of its own": {prepare: "CREATE SCHEMA app"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fromEachRelease(t, func(t *testing.T, release version) {
				h := fill(t, release, l)
				h.upgrade(h.read)
				h.requireSchema("public", nil)
				h.requireSchema("app", nil)
				h.requireLikeNew()
				h.requireLifeGoesOn()
			})
		})
	}
}

// The neighbour comes once the released worker has stopped, since that worker would take its jobs.
func TestUpgradeLeavesANeighbourItsQueue(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, release version) {
		h := fill(t, release, layout{role: "govern"})
		undisturbed := h.newDatabase("undisturbed")
		startNeighbour(t, undisturbed.url).StopOrders()
		app := startNeighbour(t, h.url)
		awaitMoreWork(t, app)
		h.exec("ALTER ROLE govern IN DATABASE " + pgx.Identifier{h.db.Config().ConnConfig.Database}.Sanitize() + " SET search_path = public")

		h.upgrade(h.read)
		h.requireLikeNew()
		if n := h.count("govern.river_job WHERE queue = 'default'"); n > 0 {
			t.Errorf("Govern took %d of the neighbour's jobs with it", n)
		}
		h.requireLifeGoesOn()

		awaitMoreWork(t, app)
		app.StopOrders()
		await(t, func() error {
			log, err := app.Log(t.Context())
			must(t, err)
			// It began among Govern's tables and without three indexes, and must end as if it had always been alone.
			log.SchemaAtStart = undisturbed.describe("public")
			if violations := log.Check(); len(violations) > 0 {
				return fmt.Errorf("%v", violations)
			}
			return nil
		})
		if n := h.count("public.goose_db_version WHERE version_id >= $1", neighbour.SchemaVersion); n != 1 {
			t.Errorf("goose records %d migrations from the neighbour's on, want only that one", n)
		}
	})
}

// Govern cannot tell whether an application with no job in the queue uses River, so it must assume so.
func TestUpgradeLeavesOtherTablesInPlace(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, release version) {
		h := fill(t, release, layout{prepare: "CREATE TABLE customers AS SELECT 'mei' AS name"})
		h.upgrade(h.read)
		h.requireLikeNew()
		if customers, jobs := h.count("public.customers"), h.count("public.river_job"); customers != 1 || jobs != 0 {
			t.Errorf("public holds %d customers and %d jobs, want 1 and none", customers, jobs)
		}
		h.requireLifeGoesOn()
	})
}

func startNeighbour(t *testing.T, url string) *neighbour.App {
	t.Helper()
	ctx := context.WithoutCancel(t.Context())
	app, err := neighbour.Start(ctx, url)
	must(t, err)
	t.Cleanup(func() { must(t, app.Close(ctx)) })
	return app
}

// awaitMoreWork waits for the neighbour to run another ordinary job and another periodic one.
func awaitMoreWork(t *testing.T, app *neighbour.App) {
	t.Helper()
	before, err := app.Log(t.Context())
	must(t, err)
	await(t, func() error {
		now, err := app.Log(t.Context())
		if err == nil && (len(now.Worked) == len(before.Worked) || now.PeriodicRuns == before.PeriodicRuns) {
			return fmt.Errorf("the neighbour is stuck at %d jobs and %d periodic ones", len(now.Worked), now.PeriodicRuns)
		}
		return err
	})
}

func TestUpgradeIsRefusedWhileReleasedProgramsRun(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, release version) {
		h := fill(t, release, layout{role: "govern"})
		h.requireFailedUpgrade("govern api")
		h.startWorker()
		h.requireFailedUpgrade("govern api", "govern worker")
		h.accepted("refund")
		h.stop(h.api)
		h.requireFailedUpgrade("govern worker")

		h.startAPI()
		h.accepted("refund")
		h.stop(h.worker)
		h.upgrade(h.read)
	})
}

func TestUpgradeDoesNotTakeOneInstallationForAnother(t *testing.T) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, release version) {
		h := fill(t, release, layout{})
		h.exec("CREATE SCHEMA govern; CREATE TABLE govern.govern_schema ()")
		if _, said, err := output(h.command(t.Context(), today, "govern", "migrate")); err == nil || !strings.Contains(said, "a GOVERN_SCHEMA of its own") {
			t.Errorf("govern migrate ended with %v, and said:\n%s", err, said)
		}
	})
}

func TestFailedUpgradeChangesNothing(t *testing.T) {
	t.Parallel()
	t.Run("alone", func(t *testing.T) { failUpgrade(t, layout{role: "govern"}) })
	t.Run("beside other tables", func(t *testing.T) { failUpgrade(t, layout{prepare: "CREATE TABLE customers ()"}) })
}

func failUpgrade(t *testing.T, database layout) {
	t.Parallel()
	fromEachRelease(t, func(t *testing.T, release version) {
		h := fill(t, release, database)
		before := h.read()
		h.stop(h.api)
		h.awaitSessionsEnded()

		// A backup holds such a lock. This table is far from the first, by name or by age.
		reader, err := h.db.Begin(t.Context())
		must(t, err)
		defer reader.Rollback(t.Context()) //nolint:errcheck // only for a test that has already failed
		_, err = reader.Exec(t.Context(), "LOCK tool_calls IN ACCESS SHARE MODE")
		must(t, err)
		h.requireFailedUpgrade("lock")
		h.killUpgradeAtLock()
		must(t, reader.Rollback(t.Context()))
		h.awaitSessionsEnded()

		h.migrated(release).startAPI()
		requireSame(t, before, h.read())
		h.requireLifeGoesOn()
		h.stop(h.worker)
		h.upgrade(h.read)
	})
}

// requireFailedUpgrade wants today's migration to give up by itself, to say why, and to leave the schemas as they were.
func (h *history) requireFailedUpgrade(causes ...string) {
	h.t.Helper()
	public, schemas := h.describe("public"), h.count("pg_namespace")
	ctx, cancel := context.WithTimeout(h.t.Context(), patience)
	defer cancel()
	_, said, err := output(h.command(ctx, today, "govern", "migrate"))
	if err == nil || ctx.Err() != nil {
		h.t.Fatalf("govern migrate ended with %v, want it to fail and name %q. It said:\n%s", err, causes, said)
	}
	h.t.Logf("govern migrate said:\n%s", said)
	for _, cause := range causes {
		if !strings.Contains(said, cause) {
			h.t.Errorf("govern migrate does not name %q", cause)
		}
	}
	h.requireSchema("public", public)
	// Even an empty schema govern would come first in the search_path of a role of that name.
	if h.count("pg_namespace") != schemas {
		h.t.Error("govern migrate left a schema behind")
	}
}

// killUpgradeAtLock kills today's migration while it waits for a table.
func (h *history) killUpgradeAtLock() {
	h.t.Helper()
	h.awaitSessionsEnded()
	migrate := h.command(h.t.Context(), today, "govern", "migrate")
	must(h.t, migrate.Start())
	await(h.t, func() error {
		if h.count("pg_locks WHERE NOT granted") == 0 {
			return errors.New("govern migrate waits for no lock")
		}
		return nil
	})
	must(h.t, migrate.Process.Kill())
	_ = migrate.Wait() // it reports the kill
}
