package retention_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/usecase/retention"
)

const (
	private = "4111-1111"
	content = `"display":{"title":"` + private + `"},"payload":{"card":"` + private + `","n":1.10},"context_snapshot":{"a":"` + private + `"},
		"review_payload":{"a":"` + private + `"},"metadata":{"a":"` + private + `"},"expires_in":3600,
		"runtime_context":{"host_context":{"organization_slug":"acme","user":"` + private + `"}}`
	month = 30 * 24 * time.Hour
)

// prune runs one round with a month's retention, as if some time had passed.
func prune(env *governtest.Env, passed time.Duration) retention.Removed {
	env.T.Helper()
	removed, err := env.App.Retention.Prune(env.T.Context(), month, time.Now().Add(passed))
	env.Must(err)
	return removed
}

func echoing(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, private) }

func holdsContent(env *governtest.Env, id string) bool {
	return strings.Contains(env.Get(env.AdminKey, "/api/action-proposals/"+id+"/trace").Want(http.StatusOK).Body, private) ||
		env.Count(`SELECT count(*) FROM proposals WHERE id = $1 AND title = $2`, id, private) > 0
}

func TestWorkersRemoveContentAndAReplayStaysAReplay(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_RETENTION=100ms")
	shop := env.Host("shop", echoing)
	id := shop.Propose(content, `"idempotency_key":"k"`)
	env.WaitForStatus(id, client.StatusDelivered)
	shop.Report(id, "accepted", `"actor":"mei"`).Want(http.StatusOK)
	shop.Report(id, "executed").Want(http.StatusOK)
	governtest.Eventually(t, "retention", func() bool { return !holdsContent(env, id) })

	trace := env.Trace(id)
	if p := trace.Proposal; p.Status != client.StatusExecuted || p.IdempotencyKey != "k" || p.Decision == nil || len(trace.Facts) != 4 || len(trace.Attempts) != 0 {
		t.Errorf("what stays is %+v, want the status, key, decision and facts, and no attempt", trace)
	}
	create := func(fields ...string) governtest.Response {
		return env.Post(env.AgentKey, "/api/action-proposals", shop.ProposalBody(append([]string{content, `"idempotency_key":"k"`}, fields...)...))
	}
	if replay := governtest.Decode[client.Proposal](create().Want(http.StatusOK)); replay.ID != id {
		t.Errorf("the replay gave %s, want %s", replay.ID, id)
	}
	create(`"payload":{}`).WantProblem(http.StatusUnprocessableEntity, "idempotency_key_reused")
	if list := env.Get(env.AdminKey, "/api/action-proposals?host_tenant=acme").Want(http.StatusOK); !strings.Contains(list.Body, id) {
		t.Errorf("the list has lost the proposal: %s", list.Body)
	}
	if out := env.CLI("proposals", "show", id); !strings.Contains(out.Stdout, govern.PrunedTitle) {
		t.Errorf("govern proposals show gives %+v", out)
	}
	shop.Report(id, "rejected").Want(http.StatusOK)
	if open := env.Proposal(id).Discrepancies; len(open) != 2 {
		t.Errorf("a late rejection opened %v, want two contradictions", open)
	}
}

func TestOnlyWhatIsOldFinishedAndSettledGoes(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	ids := map[string]string{}
	for _, facts := range []string{"", "accepted", "executed", "accepted rejected", "rejected", "expired", "accepted executed"} {
		ids[facts] = shop.Propose(content)
		for status := range strings.FieldsSeq(facts) {
			shop.Report(ids[facts], status).Want(http.StatusOK)
		}
	}
	off, err := env.App.Retention.Prune(t.Context(), 0, time.Now().Add(2*month))
	if young := prune(env, month-time.Hour); err != nil || off.Proposals+young.Proposals != 0 {
		t.Fatalf("removed %v with retention off and %v before their time: %v", off, young, err)
	}

	prune(env, month+time.Hour)
	for facts, id := range ids {
		if finished := facts == "rejected" || facts == "expired" || facts == "accepted executed"; holdsContent(env, id) == finished {
			t.Errorf("with the facts %q, content is kept: %t", facts, finished)
		}
	}
	discrepancy := env.Trace(ids["accepted rejected"]).Discrepancies[0].ID
	env.Post(env.AdminKey, "/api/discrepancies/"+discrepancy+"/resolve", `{"note":"seen"}`).Want(http.StatusOK)
	if removed := prune(env, month+time.Hour); removed.Proposals != 1 || holdsContent(env, ids["accepted rejected"]) {
		t.Errorf("removed %v after the resolution, want that one proposal", removed)
	}
}

func TestAnOldProposalThatHasJustFinishedIsLeftAMoment(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	shop.Report(shop.Propose(), "rejected").Want(http.StatusOK)
	env.Exec(`UPDATE events SET recorded_at = $1 WHERE status = 'rejected'`, time.Now().Add(2*month))
	if at, after := prune(env, 2*month), prune(env, 2*month+time.Hour); at.Proposals != 0 || after.Proposals != 1 {
		t.Errorf("removed %v at once and %v later, want none and one", at, after)
	}
}

func TestAnAttemptRecordedAfterRetentionGoesToo(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_DELIVERY_TIMEOUT=1m")
	answer := make(chan struct{})
	shop := env.Host("shop", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-answer:
			echoing(w, r)
		case <-r.Context().Done():
		}
	})
	id := shop.Propose(content, `"idempotency_key":"k"`)
	governtest.Eventually(t, "the attempt", func() bool { return len(shop.Requests()) == 1 })
	shop.Report(id, "rejected").Want(http.StatusOK)
	if prune(env, 2*month); holdsContent(env, id) {
		t.Fatal("the content is still there")
	}

	close(answer)
	governtest.Eventually(t, "the attempt's record", func() bool { return holdsContent(env, id) })
	if prune(env, 2*month); holdsContent(env, id) || env.Proposal(id).Status != client.StatusRejected {
		t.Errorf("after a second round the trace is %+v", env.Trace(id))
	}
	env.Post(env.AgentKey, "/api/action-proposals", shop.ProposalBody(content, `"idempotency_key":"k"`)).Want(http.StatusOK)
}

func TestWorkersShareTheBatches(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	shop := env.Host("shop", nil)
	small, large := shop.Propose(content), shop.Propose(`"payload":{"a":"`+strings.Repeat("x", 900<<10)+`"}`)
	shop.Report(small, "rejected").Want(http.StatusOK)
	shop.Report(large, "rejected").Want(http.StatusOK)
	env.Clone(small, 349)
	env.Clone(large, 6)

	var total atomic.Int64
	var workers sync.WaitGroup
	for range 3 {
		workers.Go(func() {
			removed, err := env.App.Retention.Prune(t.Context(), month, time.Now().Add(2*month))
			if total.Add(removed.Proposals); err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
	if left := env.Count(`SELECT count(*) FROM proposals WHERE fingerprint IS NULL`); total.Load() != 357 || left != 0 {
		t.Errorf("removed %d and left %d, want 357 and 0", total.Load(), left)
	}
	if largest := env.Count(`SELECT max(n) FROM (SELECT count(*) AS n FROM proposals GROUP BY xmin::text) batches`); largest > 100 {
		t.Errorf("one transaction took %d proposals", largest)
	}
}

func TestToolCallsGoWithRetentionAndOldActivityGoesAnyway(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Host("shop", nil)
	env.Post(env.Key(govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{"advisor"}}), "/api/bot-profiles/shop/tools/advisor", `{"input":{}}`).Want(http.StatusOK)
	governtest.Eventually(t, "the call's record", func() bool { return env.Count(`SELECT count(*) FROM tool_calls WHERE outcome = 'succeeded'`) == 1 })
	env.Exec(`INSERT INTO host_activity SELECT id, now() - ago * interval '1 hour', ago, 0 FROM hosts, unnest(ARRAY[47, 49]) ago`)

	env.StartWorker()
	governtest.Eventually(t, "the old hour to go", func() bool { return env.Count(`SELECT coalesce(sum(delivered), 0) FROM host_activity`) == 47 })
	if young, old := prune(env, month-time.Hour), prune(env, month+time.Hour); young.ToolCalls != 0 || old.ToolCalls != 1 {
		t.Errorf("removed %v before its time and %v after, want none and one", young, old)
	}
}
