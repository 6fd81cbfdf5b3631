package ledger_test

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func wantRetryLater(t *testing.T, reply governtest.Response, code string) {
	t.Helper()
	if reply.Status != http.StatusServiceUnavailable || !strings.Contains(reply.Body, `"`+code+`"`) || reply.Header.Get("Retry-After") == "" {
		t.Errorf("got %d %s, want a 503 %s with Retry-After", reply.Status, reply.Body, code)
	}
}

func TestAPIRefusesWhileTheDatabaseIsAway(t *testing.T) {
	t.Parallel()
	for reason, fault := range map[string]func(*governtest.Link){
		"cannot be reached": (*governtest.Link).Cut,
		"did not answer":    (*governtest.Link).Silence,
	} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			env := governtest.NewWithoutWorker(t)
			host := env.Host("shop", nil)
			proxy := env.DatabaseProxy()
			api := env.StartAPI(proxy.Setting)
			id := governtest.Decode[client.Proposal](env.Post(env.AgentKey, api+proposals, host.ProposalBody()).Want(http.StatusCreated)).ID

			proxy.Break(fault)
			body := host.ProposalBody()
			var asking sync.WaitGroup
			for _, ask := range []func() governtest.Response{
				func() governtest.Response { return env.Post(env.AgentKey, api+proposals, body) },
				func() governtest.Response { return env.Post(env.AgentKey, api+proposals+"/"+id+"/withdraw", "") },
				func() governtest.Response { return env.Get(env.AgentKey, api+proposals+"/"+id+"?wait=60") },
				func() governtest.Response { return env.Get(env.AgentKey, api+proposals) },
				func() governtest.Response { return env.Get(host.Key, api+"/api/lifecycle-events") },
			} {
				asking.Go(func() { wantRetryLater(t, ask(), "unavailable") })
			}
			ready := env.Get("", api+"/readyz")
			asking.Wait()
			if wantRetryLater(t, ready, "unavailable"); !strings.Contains(ready.Body, reason) {
				t.Errorf("/readyz says %s, want %q", ready.Body, reason)
			}
			env.Get("", api+"/healthz").Want(http.StatusOK)

			proxy.Mend()
			governtest.Eventually(t, "the refused create to succeed", func() bool {
				return env.Post(env.AgentKey, api+proposals, body).Status == http.StatusCreated
			})
			governtest.Eventually(t, "readiness", func() bool { return env.Get("", api+"/readyz").Status == http.StatusOK })
		})
	}
}

func TestLockedProposalIsRefusedAlone(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	locked := host.Propose()
	release := env.Hold(`SELECT FROM proposal_states WHERE proposal_id = $1 FOR UPDATE`, locked)

	// More than there are connections.
	var reporting sync.WaitGroup
	defer reporting.Wait()
	for range 20 {
		reporting.Go(func() { wantRetryLater(t, host.Report(locked, "accepted"), "unavailable") })
	}
	host.Report(host.Propose(), "accepted").Want(http.StatusOK)
	reporting.Wait()

	release()
	host.Report(locked, "accepted").Want(http.StatusOK)
}

func TestOpenTransactionHoldsBackOnlyTheFeed(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", nil)
	release := env.Hold(`INSERT INTO workspaces (slug) VALUES ('unfinished')`)

	id := host.Propose()
	if p := governtest.Decode[client.Proposal](env.Get(env.AgentKey, proposals+"/"+id+"?wait=45&while=proposed")); p.Status != client.StatusDelivered {
		t.Errorf("the wait ended with the status %q", p.Status)
	}
	host.Report(id, "accepted").Want(http.StatusOK)

	release()
	governtest.Eventually(t, "the feed to catch up", func() bool {
		return len(governtest.Decode[struct{ Data []client.Event }](env.Get(env.AgentKey, "/api/lifecycle-events")).Data) == 3
	})
}
