package databases_test

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/testkit/testtool"
)

// throughPgBouncer starts PgBouncer in front of a database, and returns the URL that goes through it.
func throughPgBouncer(t *testing.T, databaseURL string, settings ...string) string {
	t.Helper()
	program := testtool.Need(t, "pgbouncer")
	direct, err := pgconn.ParseConfig(databaseURL)
	if err != nil {
		t.Fatal(err)
	}
	address := freeAddress(t)
	_, port, _ := net.SplitHostPort(address)
	if os.Geteuid() == 0 {
		settings = append(settings, "user = nobody")
	}
	file := filepath.Join(t.TempDir(), "pgbouncer.ini")
	text := fmt.Sprintf("[databases]\npooled = host=%s port=%d dbname=%s user=%s password='%s'\n"+
		"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %s\nunix_socket_dir =\nauth_type = any\n%s\n",
		direct.Host, direct.Port, direct.Database, direct.User, cmp.Or(direct.Password, "none"), port, strings.Join(settings, "\n"))
	if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	bouncer := exec.Command(program, file) //nolint:noctx // it must serve until the later cleanups are over
	if err := bouncer.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = bouncer.Process.Kill()
		_ = bouncer.Wait()
	})
	awaitListener(t, address)
	return "postgres://anyone@" + address + "/pooled?sslmode=disable"
}

func TestPgBouncerInSessionMode(t *testing.T) {
	t.Parallel()
	env := governtest.Install(t, throughPgBouncer(t, pgtest.NewDatabase(t, nil), "pool_mode = session", "default_pool_size = 40"))
	env.StartWorker()
	runLoop(env, env.Host("shop", nil))
	wantSaid(t, env.CLI("doctor"), 0, "ok database", "ok notifications", "ok workers 1 alive")
}

func TestPgBouncerThatSharesSessionsIsRefused(t *testing.T) {
	t.Parallel()
	for name, settings := range map[string][]string{
		"transaction": {"pool_mode = transaction", "default_pool_size = 1"},
		"rotating":    {"pool_mode = transaction", "default_pool_size = 2", "min_pool_size = 2", "server_round_robin = 1"},
		"statement":   {"pool_mode = statement"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := governtest.NewWithoutWorker(t)
			pooled := throughPgBouncer(t, env.App.Config.Database.URL, settings...)
			setting := "DATABASE_URL=" + pooled
			const advice = "direct URL, or the pooler's session-mode URL"
			for _, command := range []string{"migrate", "status", "doctor"} {
				wantSaid(t, env.CLIWith("", []string{setting}, command), 1, advice)
			}
			wantRefusalToStart(env, setting, advice)

			const leftBehind = `SELECT (SELECT count(*) FROM pg_settings WHERE source = 'session' AND name <> 'application_name')
				+ (SELECT count(*) FROM pg_prepared_statements)`
			if n := pgtest.Value[int](t, pooled+"&default_query_exec_mode=simple_protocol", leftBehind); n != 0 {
				t.Errorf("the next client finds %d settings and statements of Govern's", n)
			}
		})
	}
}
