package databases_test

import (
	"context"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/program/app"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

// wantRefusalToStart runs the API and a worker with a setting, and wants each to end with a message.
func wantRefusalToStart(env *governtest.Env, setting, message string) {
	env.T.Helper()
	for _, run := range []func(*app.App, context.Context) error{(*app.App).RunAPI, (*app.App).RunWorker} {
		ctx, cancel := context.WithTimeout(env.T.Context(), governtest.Patience)
		err := postgres.WithMend(run(env.New(setting, "GOVERN_API_ADDR=127.0.0.1:0"), ctx))
		cancel()
		if err == nil || !strings.Contains(err.Error(), message) {
			env.T.Errorf("it ended with %v, want %q", err, message)
		}
	}
}

func TestProgramsWaitForADatabaseThatIsAway(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	env := governtest.Install(t, server.URL)
	host := env.Host("shop", nil)
	server.Stop()

	address := freeAddress(t)
	env.Go(env.New("GOVERN_API_ADDR=" + address).RunAPI)
	env.Go(env.New().RunWorker)
	env.Go(env.New().RunWorker)() // one that is stopped while it waits ends without an error
	awaitListener(t, address)
	env.URL = "http://" + address
	env.Get("", "/healthz").Want(http.StatusOK)
	awaitReadiness(env, "", "refuses connections")
	env.Post(env.AgentKey, proposals, host.ProposalBody()).WantProblem(http.StatusServiceUnavailable, "unavailable")
	governtest.Eventually(t, "the log to say why", func() bool { return strings.Contains(env.Log(), "waiting for the database") })

	server.Start()
	awaitReadiness(env, "", ready)
	env.WaitForStatus(host.Propose(), client.StatusDelivered)
}

func TestWrongSettingsEndThePrograms(t *testing.T) {
	t.Parallel()
	server := newServer(t)
	env := governtest.Install(t, server.URL)
	wrongPassword := parse(t, server.URL)
	wrongPassword.User = url.UserPassword("postgres", "hunter2")
	for databaseURL, message := range map[string]string{
		wrongPassword.String(): "user and password",
		strings.Replace(server.URL, "/postgres?", "/absent?", 1): "does not exist",
		strings.Replace(server.URL, "=disable", "=require", 1):   "refused TLS",
		server.URL + "&pgbouncer=true":                           `"pgbouncer"`,
	} {
		wantRefusalToStart(env, "DATABASE_URL="+databaseURL, message)
		wantSaid(t, env.CLIWith("", []string{"DATABASE_URL=" + databaseURL}, "doctor"), 1, "FAIL database", message, "1 of 12")
	}

	missingFile := strings.Replace(server.URL, "=disable", "=verify-full&sslrootcert=/absent/root.crt", 1)
	wantSaid(t, env.CLIWith("", []string{"DATABASE_URL=" + missingFile}, "doctor"), 1, "FAIL database", "/absent/root.crt", "sslrootcert", "no such file")
	wantSaid(t, env.CLIWith("", []string{"DATABASE_URL=" + missingFile}, "status"), 1, "no such file")
	if out := env.CLIWith("", []string{"DATABASE_URL=" + missingFile}, "doctor"); strings.Contains(out.Stdout, "cannot be reached") {
		t.Errorf("doctor blames the network:\n%s", out.Stdout)
	}
	keepalives := server.URL + "&keepalives=1&keepalives_idle=30&keepalives_interval=10&keepalives_count=5"
	wantSaid(t, env.CLIWith("", []string{"DATABASE_URL=" + keepalives}, "status"), 0)
	wantSaid(t, env.CLIWith("", []string{"DATABASE_URL=" + server.URL + "&keepalives_idle=30s"}, "status"), 1, "keepalives_idle must be")
}

func TestRiverMigrationsThatAreBehindAreSeen(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Exec(`DELETE FROM river_migration WHERE version = (SELECT max(version) FROM river_migration)`)
	wantSaid(t, env.CLI("doctor"), 1, "FAIL schema", "govern migrate")
	wantRefusalToStart(env, "", "govern migrate")
	awaitReadiness(env, env.Serve(env.New()), "govern migrate")
	wantSaid(t, env.CLI("migrate"), 0, "1 migrations applied")
}
