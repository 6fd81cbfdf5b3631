package delivery_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/usecase/status"
)

func waitForFailedProbes(env *governtest.Env, n int) {
	env.T.Helper()
	governtest.Eventually(env.T, "failed probes", func() bool {
		return env.Count(`SELECT coalesce(max(failed_probes), 0) FROM host_health`) >= n
	})
}

// hostStatus returns the status of the only host.
func hostStatus(env *governtest.Env) status.Host {
	env.T.Helper()
	report, err := env.App.Status.Report(env.T.Context(), env.Operator)
	env.Must(err)
	return report.Hosts[0]
}

func TestHostThatIsDownIsProbedUntilItIsBack(t *testing.T) {
	t.Parallel()
	const waiting, concurrency, workers = 200, 4, 2
	env := governtest.NewWithoutWorker(t, neverRetry, "GOVERN_SINK_CONCURRENCY="+strconv.Itoa(concurrency))
	host := env.Host("shop", governtest.Answering(http.StatusServiceUnavailable))
	backlog(env, host, waiting)
	for range workers {
		env.StartWorker()
	}
	waitForFailedProbes(env, 3)

	const fewFailures = workers * (6 + concurrency)
	if attempts := env.Count(`SELECT count(*) FROM attempts`); attempts < 6 || attempts > fewFailures {
		t.Errorf("%d attempts are on record, want only the first few failures", attempts)
	}
	probesAtLeast := env.Count(`SELECT failed_probes FROM host_health`)
	requests := host.Requests()
	probes := len(requests) - env.Count(`SELECT count(*) FROM attempts`)
	if probesAtMost := 2 + int(time.Since(requests[0].At).Seconds()*1.1); probes < probesAtLeast || probes > probesAtMost {
		t.Errorf("%d requests are on no proposal's record, want %d to %d probes", probes, probesAtLeast, probesAtMost)
	}

	host.Answer(nil)
	waitForDelivered(env, waiting)
	governtest.Eventually(t, "the host to count as up", func() bool { return hostStatus(env).DownSince == nil })
}

func TestHostIsNotProbedBeforeItsRetryAfter(t *testing.T) {
	t.Parallel()
	const failures = 6
	env := governtest.NewWithoutWorker(t, neverRetry, "GOVERN_SINK_CONCURRENCY=1")
	host := env.Host("shop", saying(http.StatusTooManyRequests, "", "Retry-After", "2"))
	backlog(env, host, 20)
	env.StartWorker()
	requests := waitForRequests(env, host, failures+2)
	for i := failures; i < len(requests); i++ {
		if gap := requests[i].At.Sub(requests[i-1].At); gap < 2*time.Second {
			t.Errorf("request %d came %s after a Retry-After of 2 s", i+1, gap)
		}
	}
}

func TestHostThatTimesOutIsDown(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, neverRetry, "GOVERN_DELIVERY_TIMEOUT=1s")
	sink := newStall(t)
	host := env.Host("shop", sink.serve)
	ids := backlog(env, host, 6)
	waitForFailedProbes(env, 1)
	if d := env.Proposal(ids[0]).Delivery; d.Attempts > 1 {
		t.Errorf("the delivery is %+v, want no probe counted in it", d)
	}
	sink.release()
	waitForDelivered(env, len(ids))
}

func TestNewURLMakesTheBacklogDue(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, neverRetry)
	host := env.Host("shop", saying(http.StatusServiceUnavailable, "", "Retry-After", "3600"))
	ids := backlog(env, host, 6)
	governtest.Eventually(t, "the outage", func() bool {
		troubles := hostStatus(env).Troubles
		return len(troubles) == 1 && time.Until(*troubles[0].NotBefore) > 50*time.Minute
	})
	ids = append(ids, backlog(env, host, 20)...)

	moved := httptest.NewServer(saying(http.StatusOK, ""))
	defer moved.Close()
	reimport(env, host, strings.ReplaceAll(host.Registration("null"), host.URL, moved.URL))
	waitForDelivered(env, len(ids))
	wantEachSentOnce(t, host, 6)
}

func TestNewKeyMakesTheBacklogDue(t *testing.T) {
	t.Parallel()
	const newKey, waiting = "the-key-that-the-host-expects", 20
	env := governtest.New(t, neverRetry)
	host := env.Host("shop", func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+newKey {
			w.WriteHeader(http.StatusUnauthorized)
		}
	})
	backlog(env, host, waiting)
	governtest.Eventually(t, "the refusals", func() bool { return env.Count(`SELECT count(*) FROM attempts`) == waiting })

	if out := env.CLIWith("", []string{"NEW_KEY=" + newKey}, "host", "rotate-key", "shop", "--env", "NEW_KEY", "--overlap", "0"); out.Code != 0 {
		t.Fatal(out.Stderr)
	}
	waitForDelivered(env, waiting)
}

func TestOutageIsKeptUntilItCanBeStored(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t, neverRetry)
	backlog(env, env.Host("shop", governtest.Answering(http.StatusServiceUnavailable)), 6)
	// A sequence, since it counts what is rolled back.
	env.Exec(`CREATE SEQUENCE tries;
		CREATE FUNCTION refuse_once() RETURNS trigger LANGUAGE plpgsql AS
			$$ BEGIN IF nextval('tries') = 1 THEN RAISE disk_full; END IF; RETURN NEW; END $$;
		CREATE TRIGGER refuse_once BEFORE UPDATE ON host_health
			FOR EACH ROW WHEN (NEW.down_since IS NOT NULL) EXECUTE FUNCTION refuse_once()`)
	env.StartWorker()
	waitForFailedProbes(env, 1)
	if tries := env.Count(`SELECT last_value FROM tries`); tries < 2 {
		t.Errorf("the outage was stored in %d tries, so none was refused", tries)
	}
}

func TestProbeRepeatsNoAttemptInFlight(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, neverRetry, neverTimeOut)
	host := env.Host("shop", governtest.Answering(http.StatusServiceUnavailable))
	backlog(env, host, 6)
	waitForFailedProbes(env, 1)

	// From here on every probe stays in flight, so each must be of another proposal.
	sink := newStall(t)
	host.Answer(sink.serve)
	governtest.Eventually(t, "four probes in flight", func() bool { return sink.waiting.Load() >= 4 })
	before := len(host.Requests()) - int(sink.waiting.Load())
	sink.release()
	waitForDelivered(env, 6)
	if got := len(host.Requests()) - before; got != 6 {
		t.Errorf("the host got %d requests for 6 proposals", got)
	}
}

func TestHeldDeliveriesAreNotStrandedIfTheirHoldIsLost(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	backlog(env, host, 3)
	env.Exec(`UPDATE proposal_states SET held_job_id = job_id, held_route = job_id; DELETE FROM river_job`)
	env.StartWorker()
	waitForDelivered(env, 3)
	wantEachSentOnce(t, host, 3)
	if strings.Contains(env.Log(), "job_lost") {
		t.Error("the sweep took a held delivery for lost")
	}
}
