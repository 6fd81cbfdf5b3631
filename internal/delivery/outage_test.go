package delivery_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/governtest"
)

func waitForFailedProbes(env *governtest.Env, n int) {
	env.T.Helper()
	governtest.Eventually(env.T, "failed probes", func() bool {
		return env.Count(`SELECT coalesce(max(failed_probes), 0) FROM host_health`) >= n
	})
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

	const fewFailures = workers * (5 + concurrency)
	if attempts := env.Count(`SELECT count(*) FROM attempts`); attempts < 5 || attempts > fewFailures {
		t.Errorf("%d attempts are on record, want only the first few failures", attempts)
	}
	probesAtLeast := env.Count(`SELECT failed_probes FROM host_health`)
	requests := host.Requests()
	probes := len(requests) - env.Count(`SELECT count(*) FROM attempts`)
	if probesAtMost := 2 + int(time.Since(requests[0].At).Seconds()*workers); probes < probesAtLeast || probes > probesAtMost {
		t.Errorf("%d requests are on no proposal's record, want %d to %d probes", probes, probesAtLeast, probesAtMost)
	}

	host.Answer(nil)
	waitForDelivered(env, waiting)
	if env.Count(`SELECT count(*) FROM host_health WHERE down_since IS NOT NULL`) != 0 {
		t.Error("the host still counts as down")
	}
}

func TestHostIsNotProbedBeforeItsRetryAfter(t *testing.T) {
	t.Parallel()
	const failures = 5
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
	ids := backlog(env, host, 5)
	governtest.Eventually(t, "the outage", func() bool {
		return env.Count(`SELECT count(*) FROM host_health WHERE probe_at > now() + interval '50 minutes'`) == 1
	})
	ids = append(ids, backlog(env, host, 20)...)

	moved := httptest.NewServer(saying(http.StatusOK, ""))
	defer moved.Close()
	reimport(env, host, strings.ReplaceAll(host.Registration("null"), host.URL, moved.URL))
	waitForDelivered(env, len(ids))
	wantEachSentOnce(t, host, 5)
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

// refusingPoison answers the status to proposals of the kind "poison", and takes all others.
func refusingPoison(status int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte(`"kind":"poison"`)) {
			w.WriteHeader(status)
		}
	}
}

func TestProposalsThatAlwaysFailKeepTheirOwnBackoff(t *testing.T) {
	t.Parallel()
	const poisoned = 60
	env := governtest.New(t, neverRetry)
	host := env.Host("shop", refusingPoison(http.StatusInternalServerError))
	backlog(env, host, poisoned, `"kind":"poison"`)
	good := backlog(env, host, 20)
	waitForDelivered(env, len(good))
	governtest.Eventually(t, "each to be tried", func() bool {
		return env.Count(`SELECT count(*) FROM proposal_states WHERE next_attempt_at > now() + interval '30 minutes'`) == poisoned
	})
	wantEachSentOnce(t, host, poisoned+len(good))
	if env.Count(`SELECT count(*) FROM host_health WHERE down_since IS NOT NULL OR failed_probes > 0`) != 0 {
		t.Error("a host that answers counts as down")
	}
}

// A run of 503s cannot be told from an outage until some other proposal gets through.
func TestProposalsThatAlwaysGet503HoldBackNoOthers(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", refusingPoison(http.StatusServiceUnavailable))
	poison := backlog(env, host, 5, `"kind":"poison"`)
	stop := env.StartWorker()
	waitForFailedProbes(env, 1)
	stop()

	// To probe through the newer run, one a second, would outlast the test.
	good := backlog(env, host, 200)
	backlog(env, host, 48, `"kind":"poison"`)
	env.StartWorker()
	waitForDelivered(env, len(good))

	// From here on they are retried under their own backoff, beside the others.
	waitForAttempts(env, poison[0], 3)
	env.WaitForStatus(host.Propose(), client.StatusDelivered)
}

func TestOutageIsKeptUntilItCanBeStored(t *testing.T) {
	t.Parallel()
	for name, failures := range map[string]int{"a run of failures": 5, "one failure and then silence": 1} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			env := governtest.NewWithoutWorker(t, neverRetry, "GOVERN_SINK_CONCURRENCY=1")
			host := env.Host("shop", governtest.Answering(http.StatusServiceUnavailable))
			backlog(env, host, failures)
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
		})
	}
}
