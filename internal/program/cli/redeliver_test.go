package cli_test

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/program/cli"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

// wantRedelivered checks which proposals await a redelivery, in the order of their creation.
func wantRedelivered(t *testing.T, env *governtest.Env, ids ...string) {
	t.Helper()
	rows, _ := env.App.DB.Pgx.Query(t.Context(), `SELECT proposal_id::text FROM proposal_states WHERE redelivered ORDER BY 1`)
	got, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if env.Must(err); !slices.Equal(got, ids) {
		t.Errorf("redelivered %v, want %v", got, ids)
	}
}

func TestRedeliverTouchesNothingOutsideItsFilter(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop, cafe := env.Host("shop", nil), env.Host("cafe", nil)
	delivered := shop.Propose()
	stop := env.StartWorker()
	env.WaitForStatus(delivered, client.StatusDelivered)
	shop.Answer(governtest.Answering(http.StatusUnauthorized))
	failed := shop.Propose()
	env.Exec(`UPDATE proposal_states SET give_up_at = now(), due_at = now() WHERE proposal_id = $1`, failed)
	env.WaitForStatus(failed, client.StatusFailed)
	stop()
	shop.Report(shop.Propose(), "accepted").Want(http.StatusOK)
	env.Exec(`UPDATE proposals SET expires_at = now() WHERE id = $1`, shop.Propose())
	cafe.Propose()
	waiting := shop.Propose()
	since := env.Proposal(waiting).CreatedAt.Format(time.RFC3339Nano)
	redeliver := func(args ...string) governtest.Output {
		return env.CLI(append([]string{"redeliver", "--host", "shop"}, args...)...)
	}

	want(t, redeliver("--dry-run", "--yes"), 0, "2 proposals of shop with status proposed or failed", "Nothing was sent")
	want(t, redeliver("--dry-run", "--json", "--status=delivered,failed,proposed,failed"), 0, `"matched": 3`, `"redelivered": 0`)
	want(t, redeliver(), 4, "2 proposals", "--yes")
	want(t, redeliver("--yes", "--status=accepted"), 2, "status")
	want(t, redeliver("--yes", "--status=faild"), 2, "status")
	want(t, redeliver("--yes", "--status="), 2, "status")
	want(t, redeliver("--yes", "--since="), 2, "since")
	want(t, env.CLI("redeliver", "--yes", "--host="), 2, "host")
	want(t, env.CLI("redeliver", "--yes", "--host=nobody"), 3, "nobody")
	wantRedelivered(t, env)

	want(t, redeliver("--yes", "--since", since), 0, "Queued 1 proposal.")
	wantRedelivered(t, env, waiting)
	want(t, redeliver("--yes"), 0, "Queued 2 proposals")
	wantRedelivered(t, env, failed, waiting)
	want(t, redeliver("--yes", "--status=delivered"), 0, "Queued 1 proposal.")
	wantRedelivered(t, env, delivered, failed, waiting)
	if entries := strings.Count(want(t, env.CLI("audit"), 0, "host.redeliver shop 2 proposals"), "redeliver"); entries != 3 {
		t.Errorf("three runs left %d audit entries", entries)
	}

	shop.Answer(nil)
	env.StartWorker()
	env.WaitForStatus(failed, client.StatusDelivered)
}

func TestRedeliverAsksAndKeepsToWhatItCounted(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	kept, decided := shop.Propose(), shop.Propose()
	ask := func() (*running, *io.PipeWriter) {
		in, keyboard := io.Pipe()
		t.Cleanup(func() { keyboard.Close() })
		command := start(t, cli.Terminal{In: in, Interactive: true, Getenv: env.Getenv()}, "redeliver", "--host", "shop")
		command.waitFor("[y/N]")
		return command, keyboard
	}

	command, keyboard := ask()
	_, _ = io.WriteString(keyboard, "\n")
	want(t, command.wait(), 4, "nothing was changed")
	command, _ = ask()
	command.interrupt()
	want(t, command.wait(), 4, "nothing was changed")
	wantRedelivered(t, env)

	command, keyboard = ask()
	shop.Propose()
	shop.Report(decided, "rejected").Want(http.StatusOK)
	_, _ = io.WriteString(keyboard, "Y\n")
	want(t, command.wait(), 0, "Queued 1 proposal.", "Left 1 alone", "Found 2 proposals")
	wantRedelivered(t, env, kept)
}

func TestRedeliverReportsAProposalThatStaysLocked(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	locked, free := shop.Propose(), shop.Propose()
	release := env.Hold(`SELECT FROM proposal_states WHERE proposal_id = $1 FOR UPDATE`, locked)

	want(t, env.CLI("redeliver", "--host", "shop", "--yes", "--json"), 5, `"redelivered": 1, "locked": 1`, "could not queue 1 proposal")
	wantRedelivered(t, env, free)
	release()
	want(t, env.CLI("redeliver", "--host", "shop", "--yes"), 0, "Queued 2")
}

func TestRedeliverGivesUpOnADatabaseThatStalls(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil).Propose()
	env.Exec(`CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(6); RETURN NULL; END'`)
	env.Exec(`CREATE TRIGGER stall BEFORE INSERT ON river_job EXECUTE FUNCTION stall()`)
	want(t, env.CLI("redeliver", "--host", "shop", "--yes"), 5)
}

func TestRedeliverWorksThroughManyBatches(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Clone(env.Host("shop", nil).Propose(), 1100)
	want(t, env.CLI("redeliver", "--host", "shop", "--yes"), 0, "Queued 1101 proposals", "500 of 1101")
	if n := env.Count(`SELECT count(DISTINCT j.id) FROM proposal_states s JOIN river_job j ON j.id = s.job_id WHERE s.redelivered`); n != 1101 {
		t.Errorf("%d proposals have a new job of their own, want 1101", n)
	}
}

func BenchmarkRedeliver100k(b *testing.B) {
	env := governtest.NewWithoutWorker(b)
	env.Clone(env.Host("shop", nil).Propose(), 99_999)
	for b.Loop() {
		if out := env.CLI("redeliver", "--host", "shop", "--yes"); out.Code != 0 || !strings.Contains(out.Stdout, "Queued 100000") {
			b.Fatal(out)
		}
	}
}
