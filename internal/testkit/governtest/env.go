// Package governtest runs Govern for a test: a database of its own, the API on
// a loopback port, a worker, and hosts whose sinks the test scripts.
//
// A package that uses it needs func TestMain(m *testing.M) { pgtest.Main(m) }.
package governtest

import (
	"bytes"
	"context"
	"log/slog"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/program/app"
	"github.com/tonetify/govern/internal/program/cli"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

// Env is one installation.
type Env struct {
	T        testing.TB
	Settings []string // NAME=value; the last of a name counts
	App      *app.App // the first API's, for calling use-cases and the database directly
	Operator govern.Key

	URL                string // of the first API
	AgentKey, AdminKey string

	log *logBuffer
}

// New returns an installation with an API and a worker running. Retries start
// at 50 ms, unless the settings say otherwise.
func New(t testing.TB, settings ...string) *Env {
	t.Helper()
	e := NewWithoutWorker(t, settings...)
	e.StartWorker()
	return e
}

// NewWithoutWorker returns an installation that stores proposals and delivers none.
func NewWithoutWorker(t testing.TB, settings ...string) *Env {
	t.Helper()
	return newEnv(t, NewDatabase(t), settings)
}

// Install is NewWithoutWorker on a database that the test has prepared. It runs govern migrate there.
func Install(t testing.TB, databaseURL string, settings ...string) *Env {
	t.Helper()
	bare := &Env{T: t, Settings: append([]string{"DATABASE_URL=" + databaseURL}, settings...)}
	if out := bare.CLI("migrate"); out.Code != 0 {
		t.Fatalf("govern migrate: %s", out.Stderr)
	}
	return newEnv(t, databaseURL, settings)
}

func newEnv(t testing.TB, databaseURL string, settings []string) *Env {
	t.Helper()
	e := &Env{T: t, log: &logBuffer{}, Settings: append([]string{
		"DATABASE_URL=" + databaseURL,
		"GOVERN_ENCRYPTION_KEYS=" + secret.NewKey(),
		"GOVERN_ALLOW_NETWORKS=127.0.0.0/8",
		"GOVERN_RETRY_BASE=50ms",
	}, settings...)}
	t.Cleanup(func() {
		if t.Failed() {
			log := e.Log()
			t.Logf("the end of Govern's log:\n%s", log[max(0, len(log)-4000):])
		}
	})
	e.App = e.Open()
	e.URL = e.Serve(e.App)
	var err error
	e.Operator, err = e.App.Registry.Operator(t.Context(), govern.DefaultWorkspace, "test")
	e.Must(err)
	e.AgentKey = e.Key(govern.KeyRequest{Role: govern.RoleAgent})
	e.AdminKey = e.Key(govern.KeyRequest{Role: govern.RoleAdmin})
	return e
}

// NewDatabase returns the URL of a migrated, empty database.
func NewDatabase(t testing.TB) string {
	t.Helper()
	return pgtest.NewDatabase(t, func(ctx context.Context, url string) error {
		_, err := app.Migrate(ctx, config.Database{URL: url, Schema: config.DefaultSchema}, func(string) {})
		return err
	})
}

// Getenv reads the installation's settings, overridden by any given here.
func (e *Env) Getenv(overrides ...string) func(string) string {
	values := map[string]string{}
	for _, setting := range slices.Concat(e.Settings, overrides) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	return func(name string) string { return values[name] }
}

// Open returns what another process would have: its own connections, caches and batches.
func (e *Env) Open(overrides ...string) *app.App {
	e.T.Helper()
	a := e.New(overrides...)
	e.Must(a.DB.Check(e.T.Context()))
	return a
}

// New is Open for a process that has yet to connect.
func (e *Env) New(overrides ...string) *app.App {
	e.T.Helper()
	cfg, err := config.Load(e.Getenv(overrides...))
	e.Must(err)
	log := slog.New(slog.NewJSONHandler(e.log, &slog.HandlerOptions{Level: slog.LevelDebug}))
	a, err := app.New(e.T.Context(), "govern test", cfg, log)
	e.Must(err)
	e.T.Cleanup(a.Close)
	return a
}

// Serve serves an app's API until the test ends, and returns its URL.
func (e *Env) Serve(a *app.App) string {
	e.T.Helper()
	listener, err := new(net.ListenConfig).Listen(e.T.Context(), "tcp", "127.0.0.1:0")
	e.Must(err)
	e.Go(func(ctx context.Context) error {
		// A connection that was dialled and never used would hold up the shutdown for seconds.
		defer context.AfterFunc(ctx, transport.CloseIdleConnections)()
		return a.ServeAPI(ctx, listener)
	})
	return "http://" + listener.Addr().String()
}

// StartAPI starts another API, and returns its URL.
func (e *Env) StartAPI(overrides ...string) string { return e.Serve(e.Open(overrides...)) }

// StartWorker starts another worker. Stop ends it as SIGTERM would, and waits.
func (e *Env) StartWorker(overrides ...string) (stop func()) {
	return e.Go(e.Open(overrides...).RunWorker)
}

// Go runs a service until stop is called or the test ends. An error from it fails the test.
func (e *Env) Go(run func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(e.T.Context()))
	var running sync.WaitGroup
	running.Go(func() {
		if err := run(ctx); err != nil {
			e.T.Errorf("a service failed: %v", err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	e.T.Cleanup(stop)
	return stop
}

// Key creates a key in the operator's workspace, and returns its token.
func (e *Env) Key(request govern.KeyRequest) string {
	e.T.Helper()
	issued, err := e.App.Registry.CreateKey(e.T.Context(), e.Operator, request)
	e.Must(err)
	return issued.Token
}

// Exec runs SQL, to set up what no request can: a lost job, or the passing of a day.
func (e *Env) Exec(sql string, args ...any) {
	e.T.Helper()
	_, err := e.App.DB.Pgx.Exec(e.T.Context(), sql, args...)
	e.Must(err)
}

// Count returns the one number that a query gives.
func (e *Env) Count(sql string, args ...any) (n int) {
	e.T.Helper()
	e.Must(e.App.DB.Pgx.QueryRow(e.T.Context(), sql, args...).Scan(&n))
	return n
}

// Output is how a command ended.
type Output struct {
	Code           int
	Stdout, Stderr string
}

// CLI runs the govern command.
func (e *Env) CLI(args ...string) Output { return e.CLIWith("", nil, args...) }

// CLIWith runs the govern command with standard input, and more variables as NAME=value.
func (e *Env) CLIWith(stdin string, variables []string, args ...string) Output {
	var stdout, stderr bytes.Buffer
	code := cli.Run(e.T.Context(), args, cli.Terminal{In: strings.NewReader(stdin), Out: &stdout, Err: &stderr, Getenv: e.Getenv(variables...)})
	return Output{code, stdout.String(), stderr.String()}
}

// Log returns all that the APIs and workers have logged, at the debug level.
func (e *Env) Log() string {
	e.log.mu.Lock()
	defer e.log.mu.Unlock()
	return e.log.text.String()
}

// Must ends the test on an error.
func (e *Env) Must(err error) {
	e.T.Helper()
	if err != nil {
		e.T.Fatal(err)
	}
}

type logBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *logBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(line)
}
