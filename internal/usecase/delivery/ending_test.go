package delivery_test

import (
	"bytes"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func redeliver(env *governtest.Env, id string) governtest.Response {
	return env.Post(env.AdminKey, "/api/action-proposals/"+id+"/redeliver", "")
}

func TestFailedAfterTheWindowCanBeRedelivered(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_RETRY_WINDOW=500ms")
	host := env.Host("shop", governtest.Answering(http.StatusInternalServerError))
	id := host.Propose()
	if d := env.WaitForStatus(id, client.StatusFailed).Delivery; d.State != "failed" || !d.NextAttemptAt.IsZero() {
		t.Errorf("the delivery is %+v, want it failed with no next attempt", d)
	}
	waitForNoJobs(env)

	host.Answer(nil)
	patientAPI := env.StartAPI("GOVERN_RETRY_WINDOW=72h")
	env.Post(env.AdminKey, patientAPI+"/api/action-proposals/"+id+"/redeliver", "").Want(http.StatusOK)
	env.WaitForStatus(id, client.StatusDelivered)
	if got := statuses(env.Trace(id)); !slices.Equal(got, []client.Status{"proposed", "failed", "delivered"}) {
		t.Errorf("the facts are %v", got)
	}
}

func TestRedeliveryMayReplaceHostRef(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", saying(http.StatusOK, `{"host_ref":"lost"}`))
	id := host.Propose()
	env.WaitForStatus(id, client.StatusDelivered)

	host.Answer(saying(http.StatusOK, `{"host_ref":"restored"}`))
	redeliver(env, id).Want(http.StatusOK)
	trace := waitForAttempts(env, id, 2)
	if p := trace.Proposal; p.HostRef != "restored" || len(p.Discrepancies) != 0 || p.Delivery.State != "delivered" || len(trace.Facts) != 2 {
		t.Errorf("got %+v with the facts %v, want the new host_ref and nothing else changed", p, statuses(trace))
	}
	if sent := host.Requests(); len(sent) != 2 || !bytes.Equal(sent[0].Body, sent[1].Body) || sent[1].Header.Get("Govern-Attempt") != "2" {
		t.Errorf("got %d requests, want the same bytes again as attempt 2", len(sent))
	}

	host.Report(id, "rejected").Want(http.StatusOK)
	redeliver(env, id).WantProblem(http.StatusConflict, "not_deliverable")
}

func TestNoAttemptStartsAfterADecision(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_SINK_CONCURRENCY=1")
	sink := newStall(t)
	host := env.Host("shop", sink.serve)
	host.Propose()
	waitForRequests(env, host, 1)

	// These jobs have read their proposals, and wait for the one slot.
	accepted, withdrawn := host.Propose(), host.Propose()
	waitForRunningJobs(env, 3)
	host.Report(accepted, "accepted").Want(http.StatusOK)
	env.Post(env.AgentKey, "/api/action-proposals/"+withdrawn+"/withdraw", "").Want(http.StatusOK)
	time.Sleep(100 * time.Millisecond) // a worker trusts what it has read for half as long
	sink.release()

	waitForNoJobs(env)
	wantEachSentOnce(t, host, 1)
	for _, id := range []string{accepted, withdrawn} {
		if d := env.Proposal(id).Delivery; d != (client.Delivery{State: "stopped"}) {
			t.Errorf("the delivery is %+v, want it stopped with no attempt", d)
		}
	}
}

func TestNoAttemptStartsAfterExpiry(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	failing := governtest.Answering(http.StatusInternalServerError)
	want := map[string]client.Status{}
	for writer, status := range map[string]client.Status{"either": "expired", "tonetify": "expired", "host": "failed"} {
		want[env.Host(writer, failing, `{"expiry_writer":"`+writer+`"}`).Propose(`"expires_in":0.7`)] = status
	}
	for id, status := range want {
		env.WaitForStatus(id, status)
	}
	waitForNoJobs(env)
	for id := range want {
		trace := env.Trace(id)
		late := slices.ContainsFunc(trace.Attempts, func(a client.Attempt) bool { return a.StartedAt.After(trace.Proposal.ExpiresAt) })
		if d := trace.Proposal.Delivery; late || d.State != "stopped" || d.NextAttemptAt != (time.Time{}) {
			t.Errorf("%s: %+v after %+v, want it stopped by %s", trace.Proposal.Host, d, trace.Attempts, trace.Proposal.ExpiresAt)
		}
		redeliver(env, id).WantProblem(http.StatusConflict, "not_deliverable")
	}
}

func TestProposalWithdrawnWhileItsAttemptWaitsForTheDatabaseIsNotSent(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	id := host.Propose()
	release := env.Hold(`LOCK bindings`) // the sink is loaded after the proposal has been read
	env.StartWorker()
	withdrawOnceReadIsStale(env, id)
	release()
	waitForNoJobs(env)
	wantEachSentOnce(t, host, 0)
}

func TestProposalWithdrawnWhileItsChangedSinkIsLoadedIsNotSent(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_SINK_CONCURRENCY=1")
	sink := newStall(t)
	host := env.Host("shop", sink.serve)
	host.Propose()
	waitForRequests(env, host, 1)
	id := host.Propose()
	waitForRunningJobs(env, 2)
	time.Sleep(100 * time.Millisecond) // so that it is read again when its turn comes

	env.Exec(`UPDATE hosts SET version = version + 1`)
	release := env.Hold(`LOCK bindings`)
	sink.release()
	withdrawOnceReadIsStale(env, id)
	release()
	waitForNoJobs(env)
	wantEachSentOnce(t, host, 1)
}

// withdrawOnceReadIsStale acts when the worker has waited for a lock for longer than it trusts what it has read.
func withdrawOnceReadIsStale(env *governtest.Env, id string) {
	env.T.Helper()
	governtest.Eventually(env.T, "the worker to have waited a while", func() bool {
		return env.Count(`SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
			AND wait_event_type = 'Lock' AND query_start < clock_timestamp() - interval '100 ms'`) > 0
	})
	env.Post(env.AgentKey, "/api/action-proposals/"+id+"/withdraw", "").Want(http.StatusOK)
}
