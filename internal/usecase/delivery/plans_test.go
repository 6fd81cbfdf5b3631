package delivery_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

var growingTables = []string{"proposals", "proposal_states", "events", "attempts", "river_job"}

// riversUpkeep matches River's statements other than its claim. Its leader runs some, now and then, that walk the table.
const riversUpkeep = `^-- name: Job(?!GetAvailable)`

type planNode struct {
	Type      string     `json:"Node Type"`
	Table     string     `json:"Relation Name"`
	Index     string     `json:"Index Name"`
	Condition string     `json:"Index Cond"`
	Children  []planNode `json:"Plans"`
}

// A hot statement is planned once, and must be fit for a full table even if it was planned for an empty one.
func TestHotStatementsSeekInANewDatabase(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	useEveryHotStatement(env)
	if scans := wholeScans(env); len(scans) > 0 {
		t.Errorf("these read a whole index:\n%s", strings.Join(scans, "\n"))
	}
}

func TestPlansMadeInALullAreReplacedWhenABurstComes(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	useEveryHotStatement(env)
	for _, table := range growingTables {
		env.Exec("TRUNCATE " + table + " CASCADE; ALTER TABLE " + table + " SET (autovacuum_enabled = off)")
	}
	env.Exec("VACUUM ANALYZE")
	if len(wholeScans(env)) == 0 {
		t.Fatal("no plan is bad to begin with")
	}

	// Hanging, so that the jobs stay.
	backlog(env, env.Host("busy", newStall(t).serve), 2500)
	for _, conn := range env.App.DB.Hot.Pgx.AcquireAllIdle(t.Context()) {
		_, err := conn.Exec(t.Context(), `SELECT pg_stat_force_next_flush()`) // or the count can take ten seconds
		env.Must(err)
		conn.Release()
	}
	env.StartWorker()
	governtest.Eventually(t, "every plan to seek", func() bool { return len(wholeScans(env)) == 0 })
}

func useEveryHotStatement(env *governtest.Env) {
	ctx, hot, host := env.T.Context(), env.App.DB.Hot, env.Host("shop", nil)
	body := host.ProposalBody()
	env.Post(env.AgentKey, "/api/action-proposals", body).Want(http.StatusCreated)
	env.Post(env.AgentKey, "/api/action-proposals", body).Want(http.StatusOK)
	id := host.Propose(`"payload":{"padding":"` + strings.Repeat("x", postgres.InlineBytes) + `"}`)
	stop := env.Go(env.App.RunWorker)
	env.WaitForStatus(id, client.StatusDelivered)
	stop()
	host.Propose()

	_, err := env.App.Ledger.AdvanceDue(ctx, 1)
	env.Must(err)
	_, _, err = hot.SweepBacklog(ctx, postgres.SweepCursor{}, time.Now(), 1)
	env.Must(err)
	_, err = hot.RunningJobsExcept(ctx, nil)
	env.Must(err)
	_, err = hot.HoldDeliveries(ctx, nil)
	env.Must(err)
	_, err = hot.HeldRoutes(ctx, 1, 0, 1)
	env.Must(err)
	_, err = hot.NewestHeld(ctx, 1, 1)
	env.Must(err)
	_, err = hot.HeldOnRoutes(ctx, 1, nil, 1)
	env.Must(err)
	_, err = hot.Retries(ctx, 1, time.Now(), uuid.Nil, 1)
	env.Must(err)
}

// hotPlans explains each statement that a connection of the hot pool has prepared.
func hotPlans(env *governtest.Env) map[string]planNode {
	ctx, plans := env.T.Context(), map[string]planNode{}
	for _, conn := range env.App.DB.Hot.Pgx.AcquireAllIdle(ctx) {
		defer conn.Release()
		rows, _ := conn.Query(ctx, `SELECT name, statement, cardinality(parameter_types) FROM pg_prepared_statements
			WHERE statement ~ $1 AND statement !~ $2`, pgx.QueryExecModeExec, strings.Join(growingTables, "|"), riversUpkeep)
		prepared, err := pgx.CollectRows(rows, pgx.RowToStructByPos[struct {
			Name, Statement string
			Parameters      int
		}])
		env.Must(err)
		for _, p := range prepared {
			explain := "EXPLAIN (FORMAT JSON) EXECUTE " + p.Name
			if p.Parameters > 0 {
				explain += "(NULL" + strings.Repeat(", NULL", p.Parameters-1) + ")"
			}
			var explained []struct{ Plan planNode }
			env.Must(conn.QueryRow(ctx, explain, pgx.QueryExecModeSimpleProtocol).Scan(&explained))
			plans[p.Statement] = explained[0].Plan
		}
	}
	return plans
}

// wholeScans names the hot statements' scans of growing tables that do not start from an index's first column.
func wholeScans(env *governtest.Env) (scans []string) {
	const seeks = `SELECT count(*) FROM pg_class WHERE relname = $1 AND $2 ~ ('\m' || pg_get_indexdef(oid, 1, true) || '\M')`
	plans := hotPlans(env)
	if len(plans) < 10 {
		env.T.Fatalf("only %d statements are prepared", len(plans))
	}
	for statement, plan := range plans {
		for nodes := []planNode{plan}; len(nodes) > 0; nodes = append(nodes[1:], nodes[0].Children...) {
			n := nodes[0]
			if slices.Contains(growingTables, n.Table) && n.Type != "ModifyTable" && env.Count(seeks, n.Index, n.Condition) == 0 {
				scans = append(scans, fmt.Sprintf("%.40q: %s of %s by %q where %q", statement, n.Type, n.Table, n.Index, n.Condition))
			}
		}
	}
	return scans
}

func TestProposalIsDeliveredWhileReportsHoldEveryGeneralConnection(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Go(env.App.RunWorker)
	env.Host("first", nil).Propose()
	waitForDelivered(env, 1)

	uncached := env.Host("shop", nil)
	for range env.App.DB.Pgx.Config().MaxConns {
		conn, err := env.App.DB.Pgx.Acquire(t.Context())
		env.Must(err)
		defer conn.Release()
	}
	uncached.Propose()
	waitForRequests(env, uncached, 1)
}
