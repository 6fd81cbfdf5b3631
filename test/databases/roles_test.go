package databases_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestRoleWithNoPrivilegeButItsSchema(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	pgtest.Exec(t, server.URL, `CREATE ROLE tenant LOGIN PASSWORD 'secret'`, `REVOKE ALL ON SCHEMA public FROM PUBLIC`,
		`REVOKE TEMPORARY ON DATABASE postgres FROM PUBLIC`,
		`REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn, pg_walfile_name, pg_control_system, pg_control_checkpoint FROM PUBLIC`)
	databaseURL := "postgres://tenant:secret@" + pgtest.Address(server.URL) + "/postgres"
	wantSaid(t, (&governtest.Env{T: t, Settings: []string{"DATABASE_URL=" + databaseURL}}).CLI("migrate"), 1, "the role must own it or the database")

	pgtest.Exec(t, server.URL, `CREATE SCHEMA govern AUTHORIZATION tenant`)
	env := governtest.Install(t, databaseURL)
	env.StartWorker()
	runLoop(env, env.Host("shop", nil))
	wantSaid(t, env.CLI("doctor"), 0, "ok writes", "ok encryption keys", "ok feed", "ok workers")
}

func TestFiveConnectionsAProcessAreEnough(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	env := governtest.Install(t, ownedDatabase(t, server, "CONNECTION LIMIT 15"), "GOVERN_DATABASE_CONNECTIONS=5")
	host := env.Host("shop", nil)
	env.StartWorker()
	env.StartWorker()
	runLoop(env, host)

	const agents, each = 16, 10
	var proposing sync.WaitGroup
	for range agents {
		proposing.Go(func() {
			for range each {
				created, listed := env.Post(env.AgentKey, proposals, host.ProposalBody()), env.Get(env.AgentKey, proposals+"?limit=1")
				if created.Status != http.StatusCreated || listed.Status != http.StatusOK {
					t.Errorf("got %s and %s", created.Body, listed.Body)
				}
			}
		})
	}
	proposing.Wait()
	governtest.Eventually(t, "every delivery", func() bool {
		return env.Count(`SELECT count(*) FROM proposal_states WHERE status = 'delivered'`) == agents*each
	})
	if strings.Contains(env.Log(), "too many connections") {
		t.Error("a process asked for more than its 5 connections")
	}

	pgtest.Exec(t, server.URL, `ALTER ROLE owner CONNECTION LIMIT 20`)
	wantSaid(t, env.CLIWith("", []string{"GOVERN_DATABASE_CONNECTIONS="}, "doctor"), 0, "WARN connections the database allows 20, and 3 processes may open 16 each")
	pgtest.Exec(t, server.URL, `ALTER ROLE owner CONNECTION LIMIT 1`)
	wantSaid(t, env.CLI("doctor"), 1, "FAIL database the database has reached its limit on connections", "GOVERN_DATABASE_CONNECTIONS")
	api := env.Serve(env.New())
	awaitReadiness(env, api, "GOVERN_DATABASE_CONNECTIONS")
	if problem := env.Get(env.AgentKey, api+proposals).WantProblem(http.StatusServiceUnavailable, "unavailable"); !strings.Contains(problem.Detail, "limit on connections") {
		t.Errorf("the refusal says %q", problem.Detail)
	}
}
