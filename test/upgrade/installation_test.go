//go:build upgrade

package upgrade_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tonetify/govern/internal/platform/localpg"
	"github.com/tonetify/govern/test/system/caller"
	"github.com/tonetify/govern/test/system/neighbour"
)

// layout is how an operator has set Govern up. The zero value is the plainest.
type layout struct {
	// role owns the database, and is no superuser.
	role string
	// prepare is SQL that the role runs before the release is installed.
	prepare string
	// schema is today's GOVERN_SCHEMA.
	schema string
}

// installation is a database, and the programs of one version that run on it. Each has a server
// of its own, since roles are shared by a server's databases and so is whatever holds back the feed.
type installation struct {
	t *testing.T
	layout
	version     version
	server      *localpg.Server
	url         string
	db          *pgxpool.Pool
	settings    []string
	api, worker *process
}

func install(t *testing.T, v version, l layout) *installation {
	t.Helper()
	server, err := localpg.Start(t.Context(), localpg.Options{})
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	l.role = cmp.Or(l.role, "app")
	in := &installation{t: t, layout: l, server: server}
	in.asSuperuser("CREATE ROLE " + l.role + " LOGIN PASSWORD 'password'")
	return in.newDatabase("govern").migrated(v)
}

// newDatabase returns an empty installation on the same server, with the same layout.
func (in *installation) newDatabase(name string) *installation {
	t := in.t
	t.Helper()
	in.asSuperuser("CREATE DATABASE " + name + " OWNER " + in.role)
	address, err := url.Parse(in.server.URL())
	must(t, err)
	address.User, address.Path = url.UserPassword(in.role, "password"), name
	empty := &installation{t: t, layout: in.layout, server: in.server, url: address.String(), settings: []string{
		"DATABASE_URL=" + address.String(),
		"GOVERN_SCHEMA=" + in.schema,
		"GOVERN_ENCRYPTION_KEYS=" + base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32]),
		"GOVERN_ALLOW_NETWORKS=127.0.0.1/32",
		// However long the backlog has been failing, it is soon due again.
		"GOVERN_RETRY_MAX_DELAY=5s",
	}}
	empty.db, err = pgxpool.New(t.Context(), empty.url)
	must(t, err)
	t.Cleanup(empty.db.Close)
	empty.exec(in.prepare)
	return empty
}

// migrated runs a version's migrations, and uses its programs from then on.
func (in *installation) migrated(v version) *installation {
	in.t.Helper()
	in.version = v
	in.govern("migrate")
	return in
}

func (in *installation) asSuperuser(sql string) {
	in.t.Helper()
	db, err := pgxpool.New(in.t.Context(), in.server.URL())
	must(in.t, err)
	defer db.Close()
	_, err = db.Exec(in.t.Context(), sql)
	must(in.t, err)
}

func (in *installation) exec(sql string, args ...any) {
	in.t.Helper()
	_, err := in.db.Exec(in.t.Context(), sql, args...)
	must(in.t, err)
}

func (in *installation) count(from string, args ...any) (n int) {
	in.t.Helper()
	must(in.t, in.db.QueryRow(in.t.Context(), "SELECT count(*) FROM "+from, args...).Scan(&n))
	return n
}

func (in *installation) describe(schema string) []string {
	in.t.Helper()
	lines, err := neighbour.Describe(in.t.Context(), in.db, schema)
	must(in.t, err)
	return lines
}

// command runs a program with the installation's settings and none of the caller's.
func (in *installation) command(ctx context.Context, v version, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, v.path(program), args...)
	cmd.Env = slices.Clone(in.settings)
	return cmd
}

// govern runs the CLI, and returns its standard output.
func (in *installation) govern(args ...string) string {
	in.t.Helper()
	return in.governWith(nil, "", args...)
}

func (in *installation) governWith(settings []string, stdin string, args ...string) string {
	in.t.Helper()
	cmd := in.command(in.t.Context(), in.version, "govern", args...)
	cmd.Env, cmd.Stdin = append(cmd.Env, settings...), strings.NewReader(stdin)
	stdout, _, err := output(cmd)
	must(in.t, err)
	return stdout
}

// process is a running api or worker.
type process struct {
	cmd     *exec.Cmd
	address string
}

func (in *installation) startAPI() { in.api = in.start("api", "GOVERN_API_ADDR") }

func (in *installation) startWorker(settings ...string) {
	in.worker = in.start("worker", "GOVERN_METRICS_ADDR", settings...)
}

// start returns once the program is ready. Its log is shown if the test fails.
func (in *installation) start(program, addressSetting string, settings ...string) *process {
	t := in.t
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	log, err := os.Create(filepath.Join(t.TempDir(), program))
	must(t, err)
	defer log.Close()

	p := &process{in.command(t.Context(), in.version, program), listener.Addr().String()}
	p.cmd.Env = append(append(p.cmd.Env, settings...), addressSetting+"="+p.address, "GOVERN_LOG_LEVEL=error")
	p.cmd.Stderr = log
	must(t, p.cmd.Start())
	t.Cleanup(func() {
		_ = p.cmd.Wait() // the test's end has killed it, if it was still running
		if said, _ := os.ReadFile(log.Name()); t.Failed() && len(said) > 0 {
			t.Logf("%s said:\n%s", p.cmd, said)
		}
	})
	await(t, func() error {
		reply, err := caller.Request{Method: http.MethodGet, Path: "/readyz"}.Send(t.Context(), p.address)
		if err == nil && reply.Status != http.StatusOK {
			return fmt.Errorf("%s is not ready: %s", program, reply)
		}
		return err
	})
	return p
}

// stop wants a clean exit, after which a worker has recorded all that it did.
func (in *installation) stop(p *process) {
	in.t.Helper()
	must(in.t, p.cmd.Process.Signal(syscall.SIGTERM))
	must(in.t, p.cmd.Wait())
}

// awaitSessionsEnded waits for PostgreSQL to notice that Govern's programs have gone.
func (in *installation) awaitSessionsEnded() {
	in.t.Helper()
	await(in.t, func() error {
		// The tests' own sessions and the neighbour's have no name.
		if n := in.count("pg_stat_activity WHERE usename = current_user AND application_name <> ''"); n > 0 {
			return fmt.Errorf("%d sessions are still open", n)
		}
		return nil
	})
}

// send makes a request of the API, and wants that status.
func (in *installation) send(r caller.Request, status int) caller.Reply {
	in.t.Helper()
	reply, err := r.Send(in.t.Context(), in.api.address)
	must(in.t, err)
	if reply.Status != status {
		in.t.Fatalf("%s's API answers %s %s with %s, want %d", in.version, r.Method, r.Path, reply, status)
	}
	return reply
}

func get(key, path string) caller.Request {
	return caller.Request{Method: http.MethodGet, Path: "/api/" + path, Key: key}
}

// post sends body as it is written, but for spacing.
func post(key, path, body string, args ...any) caller.Request {
	return caller.Request{Method: http.MethodPost, Path: "/api/" + path, Key: key, Body: json.RawMessage(fmt.Sprintf(body, args...))}
}

func decode[T any](t *testing.T, text []byte) (v T) {
	t.Helper()
	must(t, json.Unmarshal(text, &v))
	return v
}
