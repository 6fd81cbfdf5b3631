//go:build system

package system_test

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/testcontainers/testcontainers-go"
	tcnetwork "github.com/testcontainers/testcontainers-go/network"
)

// dockerNetworks are the ranges that Docker takes its networks from.
const dockerNetworks = "172.16.0.0/12,192.168.0.0/16"

// cluster is PostgreSQL, two APIs and three workers on a network of their own, with
// Govern's default settings. Nothing restarts a process but the test.
type cluster struct {
	*clients
	// postgres is the primary. A standby takes its place when it is promoted.
	postgres, standby *node
	password          string
	workers           []*node
}

func startCluster(t *testing.T) *cluster {
	t.Helper()
	c := startPostgres(t)
	c.startGovern(t, c.databaseURL("postgres"))
	return c
}

// startCrowdedCluster adds a synchronous standby, and a neighbour that had the database first.
func startCrowdedCluster(t *testing.T) *cluster {
	t.Helper()
	c := startPostgres(t)
	c.startStandby(t)
	// Govern must find the primary without being told to look for it.
	url := c.databaseURL("postgres,standby")
	neighbour := startProgram(t, &node{name: "neighbour", network: c.postgres.network}, "serve", url+"&target_session_attrs=read-write")
	must(t, await(t.Context(), func(ctx context.Context) error {
		_, err := neighbour.account(ctx)
		return err
	}))
	c.startGovern(t, url)
	c.neighbour = neighbour
	return c
}

// serverCommand leaves room for the sessions of processes that were cut off, beside their new ones. Docker may
// give a node another address when it comes back, so replication soon gives up on a connection that is silent.
var serverCommand = []string{
	"postgres", "--max_connections=200", "--wal_keep_size=4GB",
	"--wal_sender_timeout=5s", "--wal_receiver_timeout=5s", "--wal_retrieve_retry_interval=500ms",
}

func startPostgres(t *testing.T) *cluster {
	t.Helper()
	network, err := tcnetwork.New(t.Context())
	must(t, err)
	testcontainers.CleanupNetwork(t, network)

	c := &cluster{password: rand.Text()}
	c.postgres = startNode(t, &node{name: "postgres", network: network.Name, ready: (*node).postgresReady}, postgresImage, []string{"5432/tcp"},
		testcontainers.WithEnv(map[string]string{"POSTGRES_USER": "govern", "POSTGRES_PASSWORD": c.password}),
		testcontainers.WithCmd(serverCommand...))
	must(t, c.postgres.awaitReady(t.Context()))
	if got := c.postgres.query(t, "SELECT current_setting('fsync'), current_setting('synchronous_commit')"); got != "on|on" {
		t.Fatalf("fsync|synchronous_commit is %s: commits are not durable", got)
	}
	// No superuser, as on a managed PostgreSQL.
	c.postgres.query(t, "CREATE ROLE app LOGIN PASSWORD '"+c.password+"'; ALTER DATABASE govern OWNER TO app")
	return c
}

func (c *cluster) databaseURL(servers string) string {
	return "postgres://app:" + c.password + "@" + servers + "/govern?sslmode=disable"
}

func (c *cluster) startGovern(t *testing.T, databaseURL string) {
	t.Helper()
	ctx := t.Context()
	settings := testcontainers.WithEnv(map[string]string{
		"DATABASE_URL":           databaseURL,
		"GOVERN_ENCRYPTION_KEYS": newEncryptionKey(),
		"GOVERN_ALLOW_NETWORKS":  dockerNetworks,
	})
	start := func(name string, command ...string) *node {
		return startNode(t, &node{name: name, network: c.postgres.network, ready: (*node).governReady}, governImage,
			[]string{httpPort, metricsPort}, settings, testcontainers.WithCmd(command...))
	}
	must(t, start("migrate", "govern", "migrate").awaitCleanExit(ctx))
	apis := []*node{start("api-1", "api"), start("api-2", "api")}
	c.workers = []*node{start("worker-1", "worker"), start("worker-2", "worker"), start("worker-3", "worker")}
	for _, n := range slices.Concat(apis, c.workers) {
		must(t, n.awaitReady(ctx))
	}
	c.clients = startClients(t, apis)
}

func (c *cluster) processes() []*node { return slices.Concat(c.apis, c.workers) }

// requireRecovered fails unless every process is still running, and becomes ready.
func (c *cluster) requireRecovered(t *testing.T) {
	t.Helper()
	for _, n := range c.processes() {
		container, err := n.inspect(t.Context())
		must(t, err)
		if !container.State.Running {
			t.Fatalf("%s exited with code %d", n.name, container.State.ExitCode)
		}
		must(t, n.awaitReady(t.Context()))
	}
}

// query runs SQL on a PostgreSQL node, as its superuser.
func (n *node) query(t *testing.T, sql string) string {
	t.Helper()
	rows, err := n.exec(t.Context(), sql, nil, "psql", "--username=govern", "--quiet", "--no-align", "--tuples-only", "--set=ON_ERROR_STOP=1")
	must(t, err)
	return rows
}

// leaderAddress finds the session that holds the presence lock of River's leader.
const leaderAddress = `
	SELECT host(client_addr) FROM govern.river_leader
	JOIN pg_locks ON locktype = 'advisory' AND leader_id = 'w' || to_hex(objid::bigint)
	JOIN pg_stat_activity USING (pid)
	WHERE expires_at > now() ORDER BY backend_start DESC LIMIT 1`

// leader waits for River to elect a worker.
func (c *cluster) leader(t *testing.T) (leader *node) {
	t.Helper()
	must(t, await(t.Context(), func(context.Context) error {
		ip := c.postgres.query(t, leaderAddress)
		i := slices.IndexFunc(c.workers, func(n *node) bool { return n.place.Load().ip == ip })
		if i < 0 {
			return fmt.Errorf("River's leader is at %q", ip)
		}
		leader = c.workers[i]
		return nil
	}))
	return leader
}

func (n *node) postgresReady(ctx context.Context) error {
	// Over TCP: while the image initialises, a temporary server answers on the socket.
	_, err := n.exec(ctx, "", nil, "pg_isready", "--host=127.0.0.1", "--username=govern")
	return err
}

func (n *node) governReady(ctx context.Context) error {
	_, err := n.probe(ctx, "/readyz", http.StatusOK)
	return err
}

func newEncryptionKey() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key)
	return base64.StdEncoding.EncodeToString(key)
}
