// Package localpg runs a private PostgreSQL for development, tests and
// benchmarks. The server listens on loopback only, on a free port, with a
// generated password, and never outlives the process that started it.
//
// The binaries are the machine's own if they are usable, and otherwise come from
// embedded-postgres's pinned download. That library's lifecycle is not used: it
// fetches a supervisor from the network even for installed binaries, and as
// root it cannot keep data under a private folder such as /root.
package localpg

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// startTimeout leaves room for crash recovery on a busy machine.
	startTimeout = 2 * time.Minute
	// portAttempts bounds the retries when another process takes the chosen
	// port before PostgreSQL binds it.
	portAttempts = 5
)

// supervise runs the server named by its arguments until standard input
// closes, which the kernel does however the parent ends. SIGINT asks for a fast
// shutdown; SIGTERM covers the instant before the server handles SIGINT.
const supervise = `
exec 4<&0
"$@" &
server=$!
{ read -r _ <&4; kill -TERM $server; kill -INT $server; } &
watcher=$!
wait $server
kill $watcher 2>/dev/null
wait
`

// ErrInUse means that another running server holds Options.Dir.
var ErrInUse = errors.New("another PostgreSQL is running in this folder")

var errPortTaken = errors.New("port taken")

// Options says where a server keeps its data and how it is tuned. The zero
// value is a throwaway server with PostgreSQL's own, durable, defaults.
type Options struct {
	// Dir holds the data and postgres.log, and lasts between runs, as does the
	// URL while its port stays free. If empty, a temporary folder is used and
	// removed by Stop.
	Dir string
	// Parameters are extra server settings, such as max_connections.
	Parameters map[string]string

	// Env holds extra variables for the server, as NAME=value.
	Env []string
}

// Server is a running PostgreSQL.
type Server struct {
	cluster *cluster
	url     string
	leash   io.Closer
	exited  chan struct{}
}

// Start returns once the server accepts connections. The context bounds only
// the start; the server runs until Stop is called or this process ends.
func Start(ctx context.Context, opts Options) (*Server, error) {
	c, err := openCluster(ctx, opts.Dir)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()

	for attempt := 1; ; attempt++ {
		s, err := launch(ctx, c, opts)
		if err == nil {
			return s, nil
		}
		if !errors.Is(err, errPortTaken) || attempt == portAttempts {
			return nil, errors.Join(fmt.Errorf("start PostgreSQL: %w", err), c.close())
		}
	}
}

// URL connects to the "postgres" database as the superuser.
func (s *Server) URL() string { return s.url }

// Stop disconnects every client, waits for the server to exit, and removes a
// throwaway server's data. Call it once.
func (s *Server) Stop() error {
	s.halt()
	return s.cluster.close()
}

func (s *Server) halt() {
	_ = s.leash.Close() // already closed if the server exited by itself
	<-s.exited
}

func launch(ctx context.Context, c *cluster, opts Options) (*Server, error) {
	port, err := choosePort(ctx, c.path(portFile))
	if err != nil {
		return nil, err
	}
	args := []string{"-c", supervise, "sh", c.binaries.path("postgres"), "-D", c.serverPath(dataFolder)}
	for _, name := range slices.Sorted(maps.Keys(opts.Parameters)) {
		args = append(args, "-c", name+"="+opts.Parameters[name])
	}
	// These come last so that no parameter can open the server to the network.
	args = append(args, "-h", "127.0.0.1", "-p", port, "-k", "")

	log, err := os.OpenFile(c.path(logFile), os.O_CREATE|os.O_TRUNC|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := c.command(context.WithoutCancel(ctx), "/bin/sh", args...)
	cmd.Env, cmd.Stderr = append(cmd.Env, opts.Env...), log
	leash, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	s := &Server{cluster: c, url: connectionURL(c.password, port), leash: leash, exited: make(chan struct{})}
	go func() {
		_ = cmd.Wait() // the log says why
		close(s.exited)
	}()
	if err := s.awaitReady(ctx); err != nil {
		s.halt()
		return nil, err
	}
	return s, nil
}

func (s *Server) awaitReady(ctx context.Context) error {
	for {
		conn, err := pgconn.Connect(ctx, s.url+"&connect_timeout=5")
		if err == nil {
			return conn.Close(ctx)
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return errors.Join(ctx.Err(), err)
		case <-s.exited:
			return s.whyExited()
		}
	}
}

func (s *Server) whyExited() error {
	log, err := os.ReadFile(s.cluster.path(logFile))
	if err != nil {
		return err
	}
	text := strings.TrimSpace(string(log))
	if strings.Contains(text, "could not bind") {
		return fmt.Errorf("%w: %s", errPortTaken, text)
	}
	return fmt.Errorf("the server exited: %s", text)
}

func connectionURL(password, port string) string {
	u := url.URL{
		Scheme:   "postgres",
		User:     url.UserPassword(superuser, password),
		Host:     net.JoinHostPort("127.0.0.1", port),
		Path:     "/postgres",
		RawQuery: "sslmode=disable",
	}
	return u.String()
}

// choosePort returns a free port, the one in the file if it can, and notes it there.
func choosePort(ctx context.Context, file string) (string, error) {
	var config net.ListenConfig
	last, _ := os.ReadFile(file) // without one, the kernel chooses
	l, err := config.Listen(ctx, "tcp", "127.0.0.1:"+string(last))
	if err != nil {
		l, err = config.Listen(ctx, "tcp", "127.0.0.1:0")
	}
	if err != nil {
		return "", fmt.Errorf("find a free port: %w", err)
	}
	defer l.Close()
	_, port, err := net.SplitHostPort(l.Addr().String())
	return port, errors.Join(err, os.WriteFile(file, []byte(port), 0o600))
}
