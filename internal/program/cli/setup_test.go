package cli_test

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/program/cli"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

// bare returns an installation that is nothing but its settings.
func bare(t *testing.T, settings ...string) *governtest.Env {
	return &governtest.Env{T: t, Settings: settings}
}

// hangingUp returns a loopback address at which every connection is closed at once.
func hangingUp(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestMigrateFromTwoPlacesAtOnceAndAgain(t *testing.T) {
	t.Parallel()
	env := bare(t, "DATABASE_URL="+pgtest.NewDatabase(t, nil))
	keys := []string{"GOVERN_ENCRYPTION_KEYS=" + secret.NewKey()}
	want(t, env.CLIWith("", keys, "status"), 1, "govern migrate")

	terminal := cli.Terminal{Getenv: env.Getenv()}
	first, second := start(t, terminal, "migrate", "--json"), start(t, terminal, "migrate", "--json")
	type result struct{ Applied int }
	a, b := decode[result](t, want(t, first.wait(), 0)), decode[result](t, want(t, second.wait(), 0))
	if min(a.Applied, b.Applied) != 0 || max(a.Applied, b.Applied) == 0 {
		t.Errorf("they applied %d and %d migrations, want all by one", a.Applied, b.Applied)
	}
	want(t, env.CLI("migrate"), 0, "current; 0 migrations")
	want(t, env.CLIWith("", keys, "workspace", "list"), 0, "default")
}

func TestWrongSettingsAreNamedAndNotQuoted(t *testing.T) {
	t.Parallel()
	env := bare(t)
	want(t, env.CLI("migrate"), 1, "DATABASE_URL: is required")
	want(t, env.CLI("status"), 1, "DATABASE_URL: is required", "GOVERN_ENCRYPTION_KEYS: is required")
	keys := "GOVERN_ENCRYPTION_KEYS=" + secret.NewKey()
	for _, c := range []struct {
		settings []string
		code     int
		names    string
	}{
		{[]string{"DATABASE_URL=x", "GOVERN_ENCRYPTION_KEYS=hunter2"}, 1, "GOVERN_ENCRYPTION_KEYS"},
		{[]string{"DATABASE_URL=x", keys, "GOVERN_RETENTION=hunter2"}, 1, "GOVERN_RETENTION"},
		{[]string{"DATABASE_URL=postgres://u:hunter2@127.0.0.1:port/db", keys}, 1, "DATABASE_URL"},
		{[]string{"DATABASE_URL=postgres://u:hunter2@" + hangingUp(t) + "/db", keys}, 5, "DATABASE_URL"},
	} {
		out := env.CLIWith("", c.settings, "status")
		if want(t, out, c.code, c.names); strings.Contains(out.Stderr, "hunter2") {
			t.Errorf("the error quotes a setting: %s", out.Stderr)
		}
	}
}

func TestUsage(t *testing.T) {
	t.Parallel()
	env := bare(t)
	want(t, env.CLI(), 0, "Usage: govern", "Exit codes", "status")
	want(t, env.CLI("--version"), 0, "govern ")
	want(t, env.CLI("stauts"), 2, "status")
	want(t, env.CLI("key", "create"), 2, "--role")
}

func TestWorkspacesKeepTheirRecordsApart(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	id := env.Host("shop", nil).Propose()
	want(t, env.CLI("--workspace", "staging", "status"), 3, `no workspace "staging"`)
	want(t, env.CLI("workspace", "create", "staging"), 0, "Created")
	if out := env.CLI("workspace", "create", "staging"); out.Code == 0 {
		t.Error("a workspace was created twice")
	}
	want(t, env.CLI("workspace", "list"), 0, "default", "staging")

	staging := func(args ...string) governtest.Output { return env.CLI(append(args, "--workspace", "staging")...) }
	want(t, staging("status"), 0, "No hosts")
	want(t, staging("host", "list"), 0, "No hosts")
	want(t, staging("key", "list"), 0, "No keys")
	want(t, staging("proposals", "list"), 0, "No proposals")
	want(t, staging("proposals", "show", id), 3)
	want(t, staging("proposals", "withdraw", id), 3)
	want(t, staging("redeliver", "--host", "shop", "--yes"), 3)
	if log := want(t, staging("audit"), 0, "workspace.create"); strings.Contains(log, "shop") {
		t.Errorf("the audit log shows another workspace:\n%s", log)
	}
}

func TestKeys(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil)
	token := want(t, env.CLI("key", "create", "--role", "agent", "--name", "bot", "--profile", "shop", "--tools", "advisor"), 0)
	env.Get(token, "/api/bot-profiles/shop").Want(http.StatusOK)
	if list := want(t, env.CLI("key", "list"), 0, "agent bot", "shop advisor", "live"); strings.Contains(list, token) {
		t.Error("the list shows a key's secret")
	}

	made := decode[struct{ ID, Key string }](t, want(t, env.CLI("key", "create", "--role", "host", "--host", "shop", "--json"), 0))
	env.Get(made.Key, "/api/action-proposals").Want(http.StatusOK)
	out := env.CLI("key", "revoke", made.Key)
	if want(t, out, 3, "not the key itself"); strings.Contains(out.Stderr, made.Key) {
		t.Error("the error quotes the key")
	}
	want(t, env.CLI("key", "revoke", made.ID), 0, "Revoked")
	governtest.Eventually(t, "the revocation", func() bool { return env.Get(made.Key, "/api/action-proposals").Status == http.StatusUnauthorized })
	want(t, env.CLI("audit"), 0, "cli ", "key.revoke "+made.ID, "key.create "+made.ID)

	want(t, env.CLI("key", "revoke", unknownID), 3)
	want(t, env.CLI("key", "create", "--role", "root"), 2, "role")
	want(t, env.CLI("key", "create", "--role", "agent", "--profile", ""), 2, "--profile")
	want(t, env.CLI("key", "create", "--role", "host", "--host", "shop", "--writers", ""), 2, "--writers")
	want(t, env.CLI("key", "create", "--role", "host", "--host", "nobody"), 3, "nobody")
}

func TestReencryptLetsAnOldKeyGo(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil)
	before := want(t, env.CLI("host", "signing-secret", "shop"), 0)
	old, fresh := env.Getenv()("GOVERN_ENCRYPTION_KEYS"), secret.NewKey()
	both, alone := []string{"GOVERN_ENCRYPTION_KEYS=" + fresh + "," + old}, []string{"GOVERN_ENCRYPTION_KEYS=" + fresh}

	want(t, env.CLIWith("", alone, "reencrypt"), 1, "GOVERN_ENCRYPTION_KEYS")
	want(t, env.CLIWith("", both, "reencrypt"), 0, "Re-encrypted 2 secrets")
	want(t, env.CLIWith("", both, "reencrypt"), 0, "Re-encrypted 0 secrets")
	want(t, env.CLIWith("", alone, "host", "signing-secret", "shop"), 0, before)
}

func TestHealth(t *testing.T) {
	t.Parallel()
	api := "GOVERN_API_ADDR=" + strings.TrimPrefix(governtest.NewWithoutWorker(t).URL, "http://")
	want(t, bare(t, api).CLI("health"), 0, "ready")
	want(t, bare(t, api, "GOVERN_METRICS_ADDR="+hangingUp(t)).CLI("health"), 1, "not ready")
	want(t, bare(t, "GOVERN_API_ADDR=8080").CLI("health"), 1, "GOVERN_API_ADDR")
}

func TestRotatingAKeyInTheWorkspaceOfTheEnvironment(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	staging := env.Workspace("staging")
	env.Settings = append(env.Settings, "GOVERN_WORKSPACE=staging")
	host := staging.Host("shop", nil)
	want(t, env.CLIWith("", []string{"GOVERN_WORKSPACE=prod"}, "workspace", "create", "prod"), 0, "Created")

	made := decode[struct{ ID, Key string }](t, want(t, env.CLI("key", "create", "--role", "agent", "--name", "bot", "--tenant", "north", "--expires-in", "1h", "--json"), 0))
	want(t, env.CLI("key", "rotate", made.ID), 2, "--overlap")
	want(t, env.CLI("key", "rotate", made.ID, "--overlap", "1h", "--workspace", "default"), 3)
	for _, token := range []string{made.Key, want(t, env.CLI("key", "rotate", made.ID, "--overlap", "1h"), 0)} {
		id := governtest.Decode[struct{ ID string }](env.Post(token, "/api/action-proposals", host.ProposalBody()).Want(http.StatusCreated)).ID
		want(t, env.CLI("proposals", "show", id), 0, "north", "Created by key "+made.ID+" (bot)", "Proposed", "(bot)")
	}
	want(t, env.CLI("key", "list"), 0, "agent bot north", "until")
	want(t, env.CLI("key", "create", "--role", "agent", "--tenant", ""), 2, "--tenant")
	want(t, env.CLI("key", "create", "--role", "viewer", "--expires-in", "0"), 2, "--expires-in")
}
