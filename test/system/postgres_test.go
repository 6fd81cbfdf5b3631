//go:build system

package system_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

func TestEverythingOutlivesPostgreSQL(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	c.underLoad(t, 20, c.mixedDrafts(), func() {
		for _, f := range nodeFaults {
			t.Logf("PostgreSQL %s: the slower 503 took %s", f.name, c.outage(t, f))
		}
	})
	c.requirePromisesKept(t)
}

func TestProcessesThatStartWithoutPostgreSQLWaitForIt(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := startCluster(t)
	must(t, c.postgres.stop(ctx))
	for _, n := range c.processes() {
		must(t, n.kill(ctx))
		must(t, n.launch(ctx))
		must(t, await(ctx, n.blamesTheDatabase))
	}
	must(t, c.postgres.start(ctx))
	c.requireRecovered(t)
	must(t, c.proposeSteadily(ctx, 20, 100, c.mixedDrafts(), nil))
	c.requirePromisesKept(t)
}

// After a crash, PostgreSQL reuses the ids of transactions that left nothing on disk.
// The feed is ordered by those ids, so a cursor must never have moved past one.
func TestFeedSkipsNothingWhenACrashRewindsTransactionIDs(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := startCluster(t)
	// Anything that flushes the log would make the ids durable.
	for _, worker := range c.workers {
		must(t, worker.stop(ctx))
	}
	c.postgres.query(t, "ALTER SYSTEM SET wal_writer_delay = '10s'; SELECT pg_reload_conf()")

	var end feedPage
	must(t, await(ctx, func(ctx context.Context) error {
		used := c.postgres.query(t, strings.Repeat("BEGIN; SELECT pg_current_xact_id() \\gset\nROLLBACK;\n", 50)+"SELECT :pg_current_xact_id")
		must(t, c.read(ctx, "/api/lifecycle-events?cursor=now", &end))
		must(t, c.postgres.kill(ctx))
		must(t, c.postgres.start(ctx))
		if c.postgres.query(t, "SELECT pg_current_xact_id()::text::bigint + 10 < "+used) != "t" {
			return errors.New("the crash did not rewind the ids")
		}
		return nil
	}))

	id, err := c.propose(ctx, c.ignoredDraft())
	must(t, err)
	must(t, await(ctx, func(ctx context.Context) error {
		var page feedPage
		must(t, c.read(ctx, "/api/lifecycle-events?cursor="+url.QueryEscape(end.Cursor), &page))
		if len(page.Data) != 1 || page.Data[0].ProposalID != id {
			return fmt.Errorf("the feed goes on with %+v, want the creation of %s", page.Data, id)
		}
		return nil
	}))
}

// outage takes PostgreSQL away until every process has noticed, and then sees them recover.
// It returns the longest time that an API took to refuse a create.
func (c *cluster) outage(t *testing.T, f fault) (slowest time.Duration) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	must(t, f.inject(c.postgres, ctx))

	refused := c.ignoredDraft()
	for _, api := range c.apis {
		began := time.Now()
		reply, err := api.send(ctx, httpPort, c.createRequest(refused))
		must(t, err)
		slowest = max(slowest, time.Since(began))
		if reply.Status != http.StatusServiceUnavailable || reply.Header.Get("Retry-After") == "" {
			t.Errorf("with PostgreSQL %s, %s answered %s, Retry-After %q", f.name, api.name, reply, reply.Header.Get("Retry-After"))
		}
	}
	probes, probing := errgroup.WithContext(ctx)
	for _, n := range c.processes() {
		probes.Go(func() error { return await(probing, n.blamesTheDatabase) })
	}
	must(t, probes.Wait())

	must(t, f.heal(c.postgres, ctx))
	c.requireRecovered(t)
	// A refusal uses up no key.
	id, err := c.propose(ctx, refused)
	must(t, err)
	c.awaitDelivery(t, id)
	return slowest
}

// blamesTheDatabase wants a process that is alive, not ready, and says why.
func (n *node) blamesTheDatabase(ctx context.Context) error {
	if _, err := n.probe(ctx, "/healthz", http.StatusOK); err != nil {
		return err
	}
	why, err := n.probe(ctx, "/readyz", http.StatusServiceUnavailable)
	if err == nil && !strings.Contains(why, "database") {
		return fmt.Errorf("%s is not ready, and says %q", n.name, why)
	}
	return err
}
