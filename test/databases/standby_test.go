package databases_test

import (
	"net/http"
	"sync"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

// replicated is an installation whose commits wait for a standby.
type replicated struct {
	*governtest.Env

	primary, standby *pgtest.Server
	host             *governtest.Host
}

func newReplicated(t *testing.T) replicated {
	t.Helper()
	r := replicated{primary: newServer(t)}
	r.standby = r.primary.Standby()
	r.primary.Set("synchronous_standby_names", "*")
	r.primary.Set("synchronous_commit", "local") // a default that Govern must not take
	r.Env = governtest.Install(t, pgtest.WithHosts(r.primary.URL, pgtest.Address(r.primary.URL), pgtest.Address(r.standby.URL)))
	r.host = r.Host("shop", nil)
	return r
}

// cancelWaits cancels each commit's wait for the standby until stop is called, as a timeout or an operator would.
func (r replicated) cancelWaits() (stop func()) {
	conn, done := pgtest.Connect(r.T, r.primary.URL), make(chan struct{})
	var cancelling sync.WaitGroup
	cancelling.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
				_, _ = conn.Exec(r.T.Context(), `SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'SyncRep'; SELECT pg_sleep(0.01)`)
			}
		}
	})
	stop = sync.OnceFunc(func() {
		close(done)
		cancelling.Wait()
	})
	r.T.Cleanup(stop)
	return stop
}

func TestNothingIsVouchedForThatTheStandbyLacks(t *testing.T) {
	t.Parallel()
	r := newReplicated(t)
	rejected, withdrawn, revoked := r.host.Propose(), r.host.Propose(), grant(r.Env, r.host)
	body := r.host.ProposalBody()
	writes := map[string]func() governtest.Response{
		"create": func() governtest.Response { return r.Post(r.AgentKey, proposals, body) },
		"reject": func() governtest.Response {
			return r.Post(r.host.Key, proposals+"/"+rejected+"/lifecycle", `{"action_proposal_lifecycle":{"status":"rejected","writer":"surface","idempotency_key":"no"}}`)
		},
		"withdraw": func() governtest.Response { return r.Post(r.AgentKey, proposals+"/"+withdrawn+"/withdraw", "") },
		"revoke":   func() governtest.Response { return r.Post(r.AdminKey, "/api/authority-grants/"+revoked+"/revoke", "") },
	}
	r.standby.Stop()
	stop := r.cancelWaits()

	for _, try := range []string{"first", "repeated"} {
		for name, write := range writes {
			if reply := write(); reply.Status != http.StatusServiceUnavailable {
				t.Errorf("the %s %s got %d: %s", try, name, reply.Status, reply.Body)
			}
		}
	}
	if n := r.Count(`SELECT count(*) FROM events`); n != 5 {
		t.Fatalf("the primary has %d events, want all 5 committed there", n)
	}
	for _, path := range []string{proposals, proposals + "/" + rejected, proposals + "/" + rejected + "/trace", "/api/lifecycle-events", "/api/authority-grants"} {
		r.Get(r.AdminKey, path).WantProblem(http.StatusServiceUnavailable, "unavailable")
	}
	r.Post(r.AgentKey, proposals+"/"+rejected+"/withdraw", "").WantProblem(http.StatusServiceUnavailable, "unavailable")
	awaitReadiness(r.Env, "", "synchronous standby")
	wantSaid(t, r.CLI("doctor"), 1, "FAIL writes the database's synchronous standby", "ok encryption keys")
	stop()

	r.primary.Stop()
	r.primary.Start()
	awaitReadiness(r.Env, r.Serve(r.New()), "synchronous standby")

	// Once the repeats are acknowledged, a failover loses none of them.
	r.standby.Start()
	for name, write := range writes {
		governtest.Eventually(t, "the repeated "+name+" to pass", func() bool { return write().Status == http.StatusOK })
	}
	r.primary.Stop()
	r.standby.Set("synchronous_standby_names", "")
	pgtest.Exec(t, r.standby.URL, `SELECT pg_promote()`)
	awaitReadiness(r.Env, "", ready)
	r.WaitForStatus(rejected, client.StatusRejected)
	r.WaitForStatus(withdrawn, client.StatusExpired)
	writes["create"]().Want(http.StatusOK)
}

func TestRepeatAfterATimeoutWaitsForTheStandby(t *testing.T) {
	t.Parallel()
	r := newReplicated(t)
	r.host.Propose()
	r.standby.Stop()
	body := r.host.ProposalBody()
	r.Post(r.AgentKey, proposals, body).WantProblem(http.StatusServiceUnavailable, "unavailable")
	governtest.Eventually(t, "the primary to show the proposal", func() bool { return r.Count(`SELECT count(*) FROM proposals`) == 2 })

	var asking sync.WaitGroup
	asking.Go(func() {
		wantSaid(t, r.CLI("doctor"), 1, "FAIL writes the database's synchronous standby", "ok encryption keys")
	})
	asking.Go(func() { r.Post(r.AgentKey, proposals, body).WantProblem(http.StatusServiceUnavailable, "unavailable") })
	defer asking.Wait()
	awaitReadiness(r.Env, "", "synchronous standby")
}
