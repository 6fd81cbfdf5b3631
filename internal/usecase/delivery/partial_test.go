package delivery_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/usecase/status"
)

func ofTenant(name string) string {
	return fmt.Sprintf(`"runtime_context":{"host_organization_slug":%q}`, name)
}

// failingFor gives each delivery that holds one of the texts to that text's handler, and takes all others.
func failingFor(handlers map[string]http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		for text, handler := range handlers {
			if bytes.Contains(body, []byte(text)) {
				handler(w, r)
				return
			}
		}
	}
}

func waitForTroubles(env *governtest.Env, want ...string) {
	env.T.Helper()
	governtest.Eventually(env.T, fmt.Sprintf("the troubles %q", want), func() bool {
		troubles := hostStatus(env).Troubles
		return len(troubles) == len(want) && !slices.ContainsFunc(want, func(prefix string) bool {
			return !slices.ContainsFunc(troubles, func(t status.Trouble) bool { return strings.HasPrefix(t.State()+" "+t.What(), prefix) })
		})
	})
}

func timesSent(host *governtest.Host, ids ...string) (n int) {
	for _, request := range host.Requests() {
		if slices.Contains(ids, request.ProposalID) {
			n++
		}
	}
	return n
}

func TestFailingTenantKindAndSinkHoldBackNothingElse(t *testing.T) {
	t.Parallel()
	const each = 40
	env := governtest.New(t, neverRetry, "GOVERN_SINK_CONCURRENCY=4")
	env.StartWorker()
	limited := saying(http.StatusTooManyRequests, "", "Retry-After", "3600")
	host := env.Host("shop", failingFor(map[string]http.HandlerFunc{"greedy": limited, "broken_kind": saying(http.StatusServiceUnavailable, "")}))
	gone := httptest.NewServer(nil)
	gone.Close()
	reimport(env, host, strings.NewReplacer(host.URL+"/sink", gone.URL+"/sink?token=hush", `"id":"shop"`, `"id":"annex"`).Replace(host.Registration("null")))

	greedy := backlog(env, host, each, ofTenant("greedy"))
	backlog(env, host, each, `"bot_profile_id":"annex"`)
	for i := range each {
		host.Propose(`"kind":"broken_kind"`, ofTenant(fmt.Sprint("tenant ", i)))
	}
	waitForTroubles(env, `held tenant "greedy"`, `held kind "broken_kind"`, `held sink "`+gone.URL+`/sink"`)

	// A proposal that had been held, even for a moment, would have been given another job.
	for _, tenant := range []string{"tenant 1", "newcomer"} {
		id := host.Propose(ofTenant(tenant))
		env.WaitForStatus(id, client.StatusDelivered)
		if env.Count(`SELECT count(held_job_id) FROM proposal_states WHERE proposal_id = $1`, id) != 0 {
			t.Errorf("a proposal of %s was held", tenant)
		}
	}
	governtest.Eventually(t, "the host to count as failing", func() bool { return hostStatus(env).Health == status.HealthFailing })
	if out := env.CLI("status").Stdout; !strings.Contains(out, `tenant "greedy"`) || strings.Contains(out, "hush") {
		t.Errorf("want the tenant named, and no token:\n%s", out)
	}
	if gauges := env.ServeMetrics(env.App)(); gauges[`govern_troubles{state="held"}`] != 3 || gauges[`govern_backlog_held{host_state="up"}`] < each {
		t.Errorf("the gauges are %v", gauges)
	}

	// The kind's recovery frees the kind, and not the tenant that was asked to wait.
	host.Answer(failingFor(map[string]http.HandlerFunc{"greedy": limited}))
	waitForDelivered(env, 2+each)
	if sent := timesSent(host, greedy...); sent > 2*(6+4) {
		t.Errorf("the tenant that was asked to wait got %d requests", sent)
	}
}

func TestHangingTenantLeavesSlotsForOthers(t *testing.T) {
	t.Parallel()
	const hanging = 400 // more jobs than a worker takes at once
	env := governtest.NewWithoutWorker(t, neverTimeOut)
	sink := newStall(t)
	host := env.Host("shop", failingFor(map[string]http.HandlerFunc{"stuck": sink.serve}))
	backlog(env, host, hanging, ofTenant("stuck"))
	env.StartWorker()
	for range 3 {
		env.WaitForStatus(host.Propose(ofTenant("well")), client.StatusDelivered)
	}
	sink.release()
	waitForDelivered(env, hanging+3)
	wantEachSentOnce(t, host, hanging+3)
}

func TestFewProposalsThatGet503AtAQuietHostKeepTheirBackoff(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_RETRY_BASE=200ms")
	host := env.Host("shop", failingFor(map[string]http.HandlerFunc{"poison": saying(http.StatusServiceUnavailable, "")}))
	for _, id := range backlog(env, host, 5, `"payload":{"note":"poison"}`) {
		waitForAttempts(env, id, 4)
	}
	if status := hostStatus(env); len(status.Troubles) > 0 || status.Held > 0 {
		t.Errorf("%d are held, for %+v", status.Held, status.Troubles)
	}
	env.WaitForStatus(host.Propose(), client.StatusDelivered)
}

func TestFirstDeliveryAfterRejectionsMakesTheBacklogDueOnce(t *testing.T) {
	t.Parallel()
	const waiting, poisoned = 30, 10
	env := governtest.New(t, neverRetry)
	host := env.Host("shop", governtest.Answering(http.StatusNotFound))
	backlog(env, host, waiting)
	poison := backlog(env, host, poisoned, `"payload":{"note":"poison"}`)
	governtest.Eventually(t, "the rejections", func() bool { return env.Count(`SELECT count(*) FROM attempts`) == waiting+poisoned })
	waitForTroubles(env, "rejecting no tenant")
	if health := hostStatus(env).Health; health != status.HealthFailing {
		t.Errorf("the host is %s", health)
	}

	host.Answer(failingFor(map[string]http.HandlerFunc{"poison": saying(http.StatusInternalServerError, "")}))
	host.Propose()
	waitForDelivered(env, waiting+1)
	for _, id := range poison {
		waitForAttempts(env, id, 2)
	}

	// With an hour of failing behind them, those that still fail are not brought forward by later deliveries.
	env.Exec(`UPDATE attempts SET started_at = started_at - interval '1 hour' WHERE number = 1`)
	host.Answer(governtest.Answering(http.StatusNotFound))
	backlog(env, host, 6)
	governtest.Eventually(t, "more rejections", func() bool {
		return env.Count(`SELECT count(*) FROM proposal_states WHERE delivery_state = 'retrying'`) == poisoned+6
	})
	host.Answer(nil)
	host.Propose()
	waitForDelivered(env, waiting+1+6+1)
	if sent := timesSent(host, poison...); sent != 2*poisoned {
		t.Errorf("%d proposals that always fail were sent %d times, want twice each", poisoned, sent)
	}
}
