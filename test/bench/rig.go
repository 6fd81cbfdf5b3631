package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// busyHost is the one setting that an operator changes for a single busy host.
const busyHost = "GOVERN_SINK_CONCURRENCY=256"

// rig is one scenario's own Govern: a new database, an API, and a sink with one
// host. The scenario starts the workers that it needs.
type rig struct {
	options
	name   string
	report *report

	server    *pgx.Conn
	db        *pgxpool.Pool
	settings  []string
	logs      string
	http      *http.Client
	processes []*process
	sinks     []*sink
	lastKey   atomic.Int64

	api      *process
	adminKey string
	agentKey string
	host     host
}

func (r *rig) open(ctx context.Context, serverURL string) (err error) {
	if r.logs, err = os.MkdirTemp("", "govern-bench-"); err != nil {
		return err
	}
	if r.server, err = pgx.Connect(ctx, serverURL); err != nil {
		return err
	}
	if _, err := r.server.Exec(ctx, "CREATE DATABASE bench"); err != nil {
		return err
	}
	databaseURL := strings.Replace(serverURL, "/postgres?", "/bench?", 1)
	if r.db, err = pgxpool.New(ctx, databaseURL+"&search_path=govern"); err != nil {
		return err
	}
	r.http = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: maxOutstanding}}
	r.settings = []string{
		"DATABASE_URL=" + databaseURL,
		"GOVERN_ENCRYPTION_KEYS=" + base64.StdEncoding.EncodeToString([]byte(rand.Text() + rand.Text())[:32]),
		"GOVERN_ALLOW_NETWORKS=127.0.0.1/32",
	}

	if _, err := r.govern(ctx, "migrate"); err != nil {
		return err
	}
	if r.adminKey, err = r.govern(ctx, "key", "create", "--role", "admin"); err != nil {
		return err
	}
	if r.agentKey, err = r.govern(ctx, "key", "create", "--role", "agent", "--tools", toolName); err != nil {
		return err
	}
	if r.api, err = r.startAPI(ctx); err != nil {
		return err
	}
	r.host, err = r.register(ctx, "shop", r.newSink())
	return err
}

// close also leaves no dirty pages for the next scenario to pay for, since
// dropping a database forces a checkpoint.
func (r *rig) close() (err error) {
	ctx := context.Background()
	for _, p := range r.processes {
		p.kill()
	}
	for _, s := range r.sinks {
		s.close()
	}
	if r.db != nil {
		_, err = r.server.Exec(ctx, "DROP DATABASE bench WITH (FORCE)")
		r.db.Close()
	}
	if r.server != nil {
		r.server.Close(ctx)
	}
	return errors.Join(err, os.RemoveAll(r.logs))
}

func (r *rig) startAPI(ctx context.Context) (*process, error) {
	return r.start(ctx, "api", "GOVERN_API_ADDR")
}

func (r *rig) startWorker(ctx context.Context, settings ...string) (*process, error) {
	return r.start(ctx, "worker", "GOVERN_METRICS_ADDR", settings...)
}

func (r *rig) newSink() *sink {
	s := newSink()
	r.sinks = append(r.sinks, s)
	return s
}

// newRole returns a DATABASE_URL under a role of its own, by which one process's
// connections can be told from another's.
func (r *rig) newRole(ctx context.Context, name string) (string, error) {
	config := r.db.Config().ConnConfig
	_, err := r.db.Exec(ctx, fmt.Sprintf("CREATE ROLE %s LOGIN SUPERUSER PASSWORD '%s'", name, config.Password))
	return strings.Replace(config.ConnString(), "//"+config.User+":", "//"+name+":", 1), err
}

// command runs a program with the rig's settings and none of the caller's.
func (r *rig) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, filepath.Join(r.bin, program), args...)
	cmd.Env = append(cmd.Env, r.settings...)
	return cmd
}

// govern runs the CLI, and returns what it prints.
func (r *rig) govern(ctx context.Context, args ...string) (string, error) {
	var complaint bytes.Buffer
	cmd := r.command(ctx, "govern", args...)
	cmd.Stderr = &complaint
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("govern %s: %w: %s%s", strings.Join(args, " "), err, out, &complaint)
	}
	return strings.TrimSpace(string(out)), nil
}

// scaled is a count under -scale. A few are needed for any figure at all.
func (r *rig) scaled(n int) int { return max(int(float64(n)*r.scale), min(n, 10)) }

// scaledTime is a duration under -scale.
func (r *rig) scaledTime(d time.Duration) time.Duration {
	return max(time.Duration(float64(d)*r.scale), time.Second)
}

func (r *rig) record(measure string, q quantity, t target) {
	progress("%s: %s", measure, q)
	r.report.figures = append(r.report.figures, figure{r.name, measure, q, t})
}

func (r *rig) recordPeakMemory(t target, processes ...*process) error {
	for _, p := range processes {
		peak, err := p.peakMemory()
		if err != nil {
			return err
		}
		r.record(p.program+"'s peak memory", peak, t)
	}
	return nil
}
