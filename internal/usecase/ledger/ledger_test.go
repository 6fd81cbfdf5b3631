package ledger_test

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/usecase/ledger"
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

func TestRefusedDraftsLeaveNothingBesideTheirNeighbours(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	agent, err := env.App.Registry.Authenticate(t.Context(), env.AgentKey)
	env.Must(err)
	draft := func(key string) *govern.Draft {
		request, err := govern.ReadProposal(agent, []byte(host.ProposalBody(`"idempotency_key":"`+key+`"`)), "")
		env.Must(err)
		profile, err := env.App.Registry.Profile(t.Context(), agent.Reach, request.Profile)
		env.Must(err)
		d, err := profile.Admit(request, agent, govern.NewID(), time.Hour)
		env.Must(err)
		return d
	}
	host.Propose(`"idempotency_key":"taken"`)
	drafts := []*govern.Draft{draft("z"), draft("taken"), draft("twice"), draft("twice"), draft("outdated"), draft("a")}
	drafts[4].HostVersion--

	written, err := env.App.DB.Hot.Write(t.Context(), func(postgres.WriteTx) (postgres.Changes, error) { return postgres.Changes{Drafts: drafts}, nil })
	env.Must(err)
	if want := []*govern.Record{&drafts[0].Record, &drafts[2].Record, &drafts[5].Record}; !slices.Equal(written.Stored, want) {
		t.Errorf("stored %d drafts, want z, the first of twice, and a", len(written.Stored))
	}
	if !slices.Equal(written.HostChanged, []uuid.UUID{drafts[4].ID}) || len(written.KeyTaken) != 2 ||
		!slices.Contains(written.KeyTaken, drafts[1].ID) || !slices.Contains(written.KeyTaken, drafts[3].ID) {
		t.Errorf("got %v for a changed host and %v for a taken key; want outdated, and taken and the second of twice", written.HostChanged, written.KeyTaken)
	}
	wantRows(t, env, 4)
	if matched := env.Count(`SELECT count(*) FROM proposal_states s JOIN events USING (proposal_id) JOIN proposals p ON p.id = s.proposal_id
		JOIN river_job j ON j.id = s.job_id AND j.args ->> 'id' = p.id::text`); matched != 4 {
		t.Errorf("%d proposals have their own state, fact and job, want 4", matched)
	}
}

func TestEachReaderGetsItsOwnLargeContent(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	padding := strings.Repeat("x", postgres.InlineBytes)
	var ids []string
	for range 8 {
		ids = append(ids, host.Propose(`"payload":{"padding":"`+padding+`"}`))
	}
	var reading sync.WaitGroup
	for _, id := range slices.Concat(ids, ids) {
		reading.Go(func() {
			p := &govern.Proposal{Header: govern.Header{ID: uuid.MustParse(id)}}
			if err := env.App.Ledger.LoadContent(t.Context(), p); err != nil || !strings.Contains(string(p.Body), id) {
				t.Errorf("%s got %.80s (%v)", id, p.Body, err)
			}
		})
	}
	reading.Wait()
}

func TestWritesIgnoreTheServersWeakerOrStricterDefaults(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Exec(`DO $$ BEGIN
		EXECUTE format('ALTER DATABASE %I SET synchronous_commit = off', current_database());
		EXECUTE format('ALTER DATABASE %I SET default_transaction_isolation = serializable', current_database());
	END $$`)
	var durability, isolation string
	env.Must(env.Open().DB.Hot.Pgx.QueryRow(t.Context(),
		`SELECT current_setting('synchronous_commit'), current_setting('transaction_isolation')`).Scan(&durability, &isolation))
	if durability != "on" || isolation != "read committed" {
		t.Errorf("synchronous_commit is %s and the isolation %s", durability, isolation)
	}
}

func TestContentOfAMissingProposalIsNotFound(t *testing.T) {
	t.Parallel()
	missing := &govern.Proposal{Header: govern.Header{ID: govern.NewID()}}
	if err := governtest.NewWithoutWorker(t).App.Ledger.LoadContent(t.Context(), missing); govern.CodeOf(err) != govern.CodeNotFound {
		t.Errorf("got %v", err)
	}
}

func TestReplayWakesNoWorker(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	body := host.ProposalBody()
	env.Post(env.AgentKey, proposals, body).Want(http.StatusCreated)
	listener, err := pgx.Connect(t.Context(), env.Getenv()("DATABASE_URL"))
	env.Must(err)
	defer listener.Close(t.Context())
	_, err = listener.Exec(t.Context(), `LISTEN "govern.`+postgres.JobChannel+`"`)
	env.Must(err)

	env.Post(env.AgentKey, proposals, body).Want(http.StatusOK)
	id := host.Propose()
	first, err := listener.WaitForNotification(t.Context())
	env.Must(err)
	if !strings.Contains(first.Payload, id) {
		t.Errorf("the first notice is %s, want that of the new proposal %s", first.Payload, id)
	}
}
