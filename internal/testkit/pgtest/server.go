package pgtest

import (
	"context"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/platform/localpg"
)

// Server is a PostgreSQL of one test's own, for what cannot be done to a shared one: stopping, copying, promoting.
type Server struct {
	URL string // of the superuser; it stays the same after a restart

	t       testing.TB
	options localpg.Options
	running *localpg.Server
}

// NewServer starts a server, which stops when the test ends.
func NewServer(t testing.TB, options localpg.Options) *Server {
	t.Helper()
	if options.Dir == "" {
		options.Dir = t.TempDir()
	}
	parameters := map[string]string{"fsync": "off", "shared_buffers": "16MB"}
	maps.Copy(parameters, options.Parameters)
	options.Parameters = parameters
	s := &Server{t: t, options: options}
	t.Cleanup(s.Stop)
	s.Start()
	return s
}

// Start starts a server that was stopped.
func (s *Server) Start() {
	s.t.Helper()
	var err error
	s.running, err = localpg.Start(s.t.Context(), s.options)
	must(s.t, err)
	s.URL = s.running.URL()
}

// Stop stops the server, if it runs.
func (s *Server) Stop() {
	s.t.Helper()
	if running := s.running; running != nil {
		s.running = nil
		must(s.t, running.Stop())
	}
}

// Snapshot returns a folder with a copy of the server's disk, from which NewServer can start. It restarts the server.
func (s *Server) Snapshot() string {
	s.t.Helper()
	s.Stop()
	defer s.Start()
	copied := s.t.TempDir()
	if out, err := exec.CommandContext(s.t.Context(), "/bin/cp", "-Rp", s.options.Dir+"/.", copied).CombinedOutput(); err != nil {
		s.t.Fatalf("copy the server's folder: %v: %s", err, out)
	}
	return copied
}

// Standby starts a streaming replica. It restarts the server.
func (s *Server) Standby() *Server {
	s.t.Helper()
	copied := s.Snapshot()
	must(s.t, os.WriteFile(filepath.Join(copied, "data", "standby.signal"), nil, 0o644))
	return NewServer(s.t, localpg.Options{Dir: copied, Parameters: map[string]string{"primary_conninfo": s.URL}})
}

// Set changes one of the server's settings, for good.
func (s *Server) Set(name, value string) {
	s.t.Helper()
	Exec(s.t, s.URL, "ALTER SYSTEM SET "+name+" = '"+value+"'", "SELECT pg_reload_conf()")
}

// Address is the host and port in a URL.
func Address(databaseURL string) string {
	u, _ := url.Parse(databaseURL) // it came from this package
	return u.Host
}

// WithHosts returns a URL that leads to other addresses, in order.
func WithHosts(databaseURL string, addresses ...string) string {
	return strings.Replace(databaseURL, Address(databaseURL), strings.Join(addresses, ","), 1)
}

// Connect opens a connection that lasts until the test ends.
func Connect(t testing.TB, databaseURL string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), databaseURL)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) }) // the server may have gone
	return conn
}

// Exec runs statements one after another, on a connection of their own.
func Exec(t testing.TB, databaseURL string, statements ...string) {
	t.Helper()
	conn := Connect(t, databaseURL)
	for _, statement := range statements {
		_, err := conn.Exec(t.Context(), statement)
		must(t, err)
	}
	must(t, conn.Close(t.Context()))
}

// Value returns the one value that a query gives, on a connection of its own.
func Value[T any](t testing.TB, databaseURL, query string) (value T) {
	t.Helper()
	conn := Connect(t, databaseURL)
	must(t, conn.QueryRow(t.Context(), query).Scan(&value))
	must(t, conn.Close(t.Context()))
	return value
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
}
