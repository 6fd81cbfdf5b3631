//go:build system

package system_test

import (
	"context"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/testcontainers/testcontainers-go"
	"golang.org/x/sync/errgroup"

	"github.com/tonetify/govern/test/system/script"
)

// repeatsSent is long enough for a request to time out and be sent again.
const repeatsSent = 7 * time.Second

// The chaos run has the same failover under load, where other writes that wait for the standby can
// hold a repeat back, and so hide one that would be acknowledged too soon. Here each repeat is alone.
func TestFailoverLosesNothingAcknowledged(t *testing.T) {
	t.Parallel()
	c := startCrowdedCluster(t)
	must(t, c.proposeSteadily(t.Context(), 20, 100, c.mixedDrafts(), nil))
	t.Logf("only the dead primary had %d events", c.failOver(t))
	c.requireRecovered(t)
	c.requirePromisesKept(t)
}

// startStandby copies the primary, whose commits then wait for the copy.
func (c *cluster) startStandby(t *testing.T) {
	t.Helper()
	_, err := c.postgres.exec(t.Context(), "host replication all all scram-sha-256\n", nil, "sh", "-c", `cat >>"$PGDATA/pg_hba.conf"`)
	must(t, err)
	c.postgres.query(t, "SELECT pg_reload_conf()")

	// wal_receiver_timeout covers only a connection that has begun to stream. Without keepalives, a standby that is
	// cut off in the middle of its handshake waits for hours, and so does every commit.
	const primary = `host=postgres keepalives_idle=2 keepalives_interval=1 keepalives_count=3 tcp_user_timeout=5000`
	const copyAndRun = `[ -d "$PGDATA" ] || pg_basebackup --dbname='` + primary + `' --pgdata="$PGDATA" --checkpoint=fast --write-recovery-conf && exec "$@"`
	c.standby = startNode(t, &node{name: "standby", network: c.postgres.network, ready: (*node).postgresReady}, postgresImage, []string{"5432/tcp"},
		testcontainers.WithEnv(map[string]string{"PGDATA": "/tmp/standby", "PGUSER": "govern", "PGPASSWORD": c.password}),
		testcontainers.WithConfigModifier(func(c *container.Config) { c.User = "postgres" }),
		testcontainers.WithEntrypoint("sh", "-c", copyAndRun, "standby"),
		testcontainers.WithCmd(serverCommand...))
	must(t, c.standby.awaitReady(t.Context()))

	// Set after the copy, so that the standby waits for nobody once it is promoted.
	c.postgres.query(t, "ALTER SYSTEM SET synchronous_standby_names = '*'; SELECT pg_reload_conf()")
	must(t, await(t.Context(), func(context.Context) error {
		if state := c.postgres.query(t, "SELECT sync_state FROM pg_stat_replication"); state != "sync" {
			return fmt.Errorf("the standby's state is %q", state)
		}
		return nil
	}))
}

// failOver kills the primary while it shows commits that the standby lacks, and promotes the standby.
// It returns how many facts and receipts were lost with the primary. No client may have been told of any.
func (c *cluster) failOver(t *testing.T) (unreplicated int) {
	t.Helper()
	ctx := t.Context()
	undecided, err := c.propose(ctx, c.ignoredDraft())
	must(t, err)
	c.awaitDelivery(t, undecided)

	must(t, c.standby.disconnect(ctx))
	var writers errgroup.Group
	writers.Go(func() error { return c.reject(ctx, undecided) })
	writers.Go(func() error {
		_, err := c.propose(ctx, c.newDraft(permitHost, script.Accept))
		return err
	})
	// A commit that waits for the standby becomes visible in two ways: its wait is
	// cancelled, or the primary restarts. Clients get time to repeat it after each.
	must(t, sleep(ctx, repeatsSent))
	must(t, c.postgres.kill(ctx))
	must(t, c.postgres.start(ctx))
	must(t, sleep(ctx, repeatsSent))
	shown := c.postgres.events(t)

	must(t, c.postgres.kill(ctx))
	if c.standby.query(t, "SELECT pg_promote()") != "t" {
		t.Fatal("the standby was not promoted")
	}
	if unreplicated = shown - c.standby.events(t); unreplicated <= 0 {
		t.Error("the standby lacked nothing, so the failover shows nothing")
	}
	must(t, c.standby.reconnect(ctx))
	c.postgres, c.standby = c.standby, nil
	must(t, writers.Wait())
	return unreplicated
}

// events counts the facts and receipts that a PostgreSQL node shows.
func (n *node) events(t *testing.T) int {
	t.Helper()
	count, err := strconv.Atoi(n.query(t, "SELECT count(*) FROM govern.events"))
	must(t, err)
	return count
}
