package ledger_test

import (
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/governtest"
	"github.com/tonetify/govern/internal/ledger"
	"github.com/tonetify/govern/internal/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const proposals = "/api/action-proposals"

// refuseAtCommit makes PostgreSQL fail any transaction that has inserted such a row, at its very end.
func refuseAtCommit(env *governtest.Env, table, condition string) {
	env.T.Helper()
	env.Exec(`CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE serialization_failure; END';
		CREATE CONSTRAINT TRIGGER refuse AFTER INSERT ON ` + table + ` INITIALLY DEFERRED
		FOR EACH ROW WHEN (` + condition + `) EXECUTE FUNCTION refuse()`)
}

func wantRows(t *testing.T, env *governtest.Env, want int) {
	t.Helper()
	for _, table := range []string{"proposals", "proposal_states", "events", "river_job"} {
		if got := env.Count(`SELECT count(*) FROM ` + table); got != want {
			t.Errorf("%s has %d rows, want %d", table, got, want)
		}
	}
}

func withdrawal(id string) ledger.Update {
	return ledger.Update{ID: uuid.MustParse(id), Reach: govern.Everywhere, Decide: func(r *govern.Record, now time.Time) error {
		return r.Withdraw(govern.Key{}, now)
	}}
}

func TestRollbackLeavesNeitherProposalNorJob(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	body := env.Host("shop", nil).ProposalBody()
	refuseAtCommit(env, "proposals", "true")
	env.Post(env.AgentKey, proposals, body).WantProblem(http.StatusServiceUnavailable, "unavailable")
	if env.Count(`SELECT is_called::int FROM river_job_id_seq`) != 1 {
		t.Error("the transaction failed before it had a job to roll back")
	}
	wantRows(t, env, 0)

	env.Exec(`DROP TRIGGER refuse ON proposals`)
	env.Post(env.AgentKey, proposals, body).Want(http.StatusCreated)
	wantRows(t, env, 1)
}

func TestRollbackLeavesNeitherFactNorStatus(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	id := host.Propose()
	refuseAtCommit(env, "events", "true")
	host.Report(id, "accepted").WantProblem(http.StatusServiceUnavailable, "unavailable")
	if trace := env.Trace(id); trace.Proposal.Status != client.StatusProposed || len(trace.Facts) != 1 {
		t.Errorf("the proposal is %s with %d facts", trace.Proposal.Status, len(trace.Facts))
	}
}

func TestRefusedCreateFailsNoNeighbour(t *testing.T) {
	t.Parallel()
	const pairs = 15
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	refuseAtCommit(env, "proposals", "NEW.kind = 'cursed'")
	var creating sync.WaitGroup
	for range pairs {
		for kind, want := range map[string]int{"cursed": http.StatusServiceUnavailable, "fine": http.StatusCreated} {
			creating.Go(func() {
				if reply := env.Post(env.AgentKey, proposals, host.ProposalBody(`"kind":"`+kind+`"`)); reply.Status != want {
					t.Errorf("a %s proposal got %d, want %d", kind, reply.Status, want)
				}
			})
		}
	}
	creating.Wait()
	wantRows(t, env, pairs)
}

func TestConcurrentUpdatesOfOneProposalAreAllKept(t *testing.T) {
	t.Parallel()
	const each = 25
	env := governtest.NewWithoutWorker(t)
	id := env.Host("shop", nil).Propose()
	var updating sync.WaitGroup
	for status, l := range map[govern.Status]*ledger.Ledger{"accepted": env.App.Ledger, "rejected": env.Open().Ledger} {
		for range each {
			fact := govern.Event{Status: status, Writer: govern.WriterSurface, IdempotencyKey: uuid.NewString()}
			updating.Go(func() {
				_, err := l.Apply(t.Context(), ledger.Update{ID: uuid.MustParse(id), Reach: govern.Everywhere, Decide: func(r *govern.Record, now time.Time) error {
					_, _, err := r.Report(fact, now)
					return err
				}})
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
	updating.Wait()
	if trace := env.Trace(id); len(trace.Facts) != 1+2*each || trace.Proposal.Status != client.StatusRejected || len(trace.Discrepancies) != 1 {
		t.Errorf("the proposal is %s with %d facts and %v", trace.Proposal.Status, len(trace.Facts), trace.Discrepancies)
	}
}

func TestEachUpdateInATransactionHasItsOwnOutcome(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	locked, decided, foreign, free := host.Propose(), host.Propose(), host.Propose(), host.Propose()
	host.Report(decided, "accepted").Want(http.StatusOK)
	env.Hold(`SELECT FROM proposal_states WHERE proposal_id = $1 FOR UPDATE`, locked)

	updates := []ledger.Update{withdrawal(locked), withdrawal(decided), withdrawal(foreign), withdrawal(free), withdrawal(free)}
	updates[2].Reach = govern.Scope{WorkspaceID: env.Operator.Reach.WorkspaceID + 1}
	got, err := env.App.Ledger.ApplyAll(t.Context(), updates)
	env.Must(err)
	if !errors.Is(got[0].Err, ledger.ErrSkipped) || govern.CodeOf(got[1].Err) != govern.CodeAlreadyDecided ||
		govern.CodeOf(got[2].Err) != govern.CodeNotFound || got[3].Err != nil || got[4].Err != nil {
		t.Errorf("the outcomes are %v, %v, %v, %v and %v", got[0].Err, got[1].Err, got[2].Err, got[3].Err, got[4].Err)
	}
	if expired := env.Count(`SELECT count(*) FROM events WHERE status = 'expired'`); expired != 1 || env.Proposal(free).Status != client.StatusExpired {
		t.Errorf("%d facts say expired, want one on the free proposal", expired)
	}
}

func TestCallbackWritesADueExpiryFirst(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	id := host.Propose(`"expires_in":0.001`)
	time.Sleep(time.Until(env.Proposal(id).ExpiresAt))
	host.Report(id, "accepted").Want(http.StatusOK)
	if trace := env.Trace(id); len(trace.Facts) != 3 || trace.Facts[1].Status != client.StatusExpired || trace.Proposal.Status != client.StatusExpired {
		t.Errorf("the proposal is %s with the facts %+v", trace.Proposal.Status, trace.Facts)
	}
}

func TestWatchIsSignalledByAnotherProcess(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	id := host.Propose()
	proxy := env.DatabaseProxy()
	watch := env.Open(proxy.Setting).Ledger.Watch(ledger.ProposalTopic(uuid.MustParse(id)))
	defer watch.Stop()
	wantSignal := func(after string) {
		t.Helper()
		if _, signalled := watch.Wait(t.Context(), time.Now().Add(governtest.Patience), time.Hour); !signalled {
			t.Fatalf("no signal after %s", after)
		}
	}

	wantSignal("connecting")
	host.Report(id, "accepted").Want(http.StatusOK)
	wantSignal("a fact")
	proxy.Listeners()[0].Cut()
	wantSignal("reconnecting, when one may have been missed")
	host.Report(id, "executed").Want(http.StatusOK)
	wantSignal("a fact on the new connection")
}
