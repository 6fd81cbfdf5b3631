package delivery_test

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func TestEveryAttemptSendsTheSameDelivery(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", governtest.Answering(http.StatusUnauthorized, http.StatusInternalServerError, http.StatusOK))
	const traceID = "4bf92f3577b34da6a3ce929d0e0e4736"
	payload := `{"z":1.10,"a":"` + strings.Repeat("退", 20_000) + `"}`
	body := host.ProposalBody(`"idempotency_key":"訂單-7"`, `"payload":`+payload, `"metadata":{"run":"for-the-agent"}`)
	created := env.Post(env.AgentKey, "/api/action-proposals", body, "traceparent: 00-"+traceID+"-00f067aa0ba902b7-01")
	id := governtest.Decode[client.Proposal](created.Want(http.StatusCreated)).ID

	if d := env.WaitForStatus(id, client.StatusDelivered).Delivery; d != (client.Delivery{State: "delivered", Attempts: 3}) {
		t.Errorf("the delivery is %+v, want it delivered by the third attempt", d)
	}
	requests := host.Requests()
	if sent := string(requests[0].Body); !strings.Contains(sent, payload) || !strings.Contains(sent, `"status":"proposed"`) || strings.Contains(sent, "for-the-agent") {
		t.Errorf("want the payload as written, the status proposed and no metadata; got %.300s", sent)
	}
	for i, request := range requests {
		for name, want := range map[string]string{
			"Authorization": "Bearer " + host.Key, "Content-Type": "application/json",
			"Idempotency-Key": "訂單-7", "Govern-Attempt": strconv.Itoa(i + 1), "Webhook-Id": id,
		} {
			if got := request.Header.Get(name); got != want {
				t.Errorf("attempt %d has %s %q, want %q", i+1, name, got, want)
			}
		}
		if got := request.Header.Get("Traceparent"); !strings.HasPrefix(got, "00-"+traceID+"-") {
			t.Errorf("attempt %d has the traceparent %q, which leaves the creator's trace", i+1, got)
		}
		if !bytes.Equal(request.Body, requests[0].Body) {
			t.Errorf("attempt %d sent other bytes", i+1)
		}
	}
	var recorded []string
	for _, a := range env.Trace(id).Attempts {
		recorded = append(recorded, fmt.Sprintf("%d %d %s", a.Number, a.StatusCode, a.Error))
	}
	if want := []string{"1 401 the host answered 401", "2 500 the host answered 500", "3 200 "}; !slices.Equal(recorded, want) {
		t.Errorf("the attempts are %q, want %q", recorded, want)
	}
}

func TestRotatedSigningSecretSignsForADayMore(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", nil)
	secretOf := func(args ...string) string {
		return strings.TrimSpace(env.CLI(append([]string{"host", "signing-secret", "shop"}, args...)...).Stdout)
	}
	nextVerifies := func(secret string) bool {
		verifier, err := webhooks.NewWebhook(secret)
		env.Must(err)
		env.WaitForStatus(host.Propose(), client.StatusDelivered)
		requests := host.Requests()
		return verifier.Verify(requests[len(requests)-1].Body, requests[len(requests)-1].Header) == nil
	}

	old := secretOf()
	if !nextVerifies(old) {
		t.Fatal("the first secret does not verify a delivery")
	}
	current := secretOf("--rotate")
	if current == old || !nextVerifies(old) || !nextVerifies(current) {
		t.Fatal("want two secrets that both verify after a rotation")
	}
	env.Exec(`UPDATE credentials SET ends_at = ends_at - interval '24 hours'; UPDATE hosts SET version = version + 1`)
	if nextVerifies(old) || !nextVerifies(current) {
		t.Error("want only the new secret to verify a day later")
	}
}

func TestAny2xxIsADelivery(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, neverRetry)
	host := env.Host("shop", nil)
	for _, c := range []struct {
		status        int
		body, hostRef string
	}{
		{204, "", ""},
		{200, "", ""},
		{200, "<html>OK</html>", ""},
		{200, `["host_ref"]`, ""},
		{200, `{"host_ref":null}`, ""},
		{200, `{"host_ref":{"id":1}}`, ""},
		{200, `{"host_ref":"a\u0000b"}`, ""},
		{200, `{"host_ref":"` + strings.Repeat("x", 256) + `"}`, ""},
		{200, `{"host_ref":"` + host.Key + `"}`, ""},
		{200, strings.Repeat("x", 2<<20), ""},
		{201, `{"host_ref":"建議-1"}`, "建議-1"},
		{202, `{"host_ref":9007199254740993}`, "9007199254740993"},
		{200, "\ufeff" + `{"padding":"` + strings.Repeat("x", 10_000) + `","host_ref":"late"}`, "late"},
	} {
		host.Answer(saying(c.status, c.body))
		trace := waitForAttempts(env, host.Propose(), 1)
		if p := trace.Proposal; p.Status != client.StatusDelivered || p.HostRef != c.hostRef || len(trace.Attempts[0].Reply) > govern.MaxReplyBytes {
			t.Errorf("%d %.40q: %s with the host_ref %q and %d bytes of reply, want delivered with %q",
				c.status, c.body, p.Status, p.HostRef, len(trace.Attempts[0].Reply), c.hostRef)
		}
	}
}

func TestSinkMayAcceptBeforeItAnswers(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", nil)
	host.Answer(func(_ http.ResponseWriter, r *http.Request) {
		if reply := host.Report(r.Header.Get("Webhook-Id"), "accepted"); reply.Status != http.StatusOK {
			t.Errorf("the callback got %d %s", reply.Status, reply.Body)
		}
	})
	trace := waitForAttempts(env, host.Propose(), 1)
	if got := statuses(trace); trace.Proposal.Status != client.StatusAccepted || trace.Proposal.Delivery.State != "delivered" ||
		!slices.Equal(got, []client.Status{"proposed", "accepted", "delivered"}) {
		t.Errorf("got %s, %+v and the facts %v", trace.Proposal.Status, trace.Proposal.Delivery, got)
	}
}

func TestReplyThatIsNotTextIsRecorded(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host, other := env.Host("shop", saying(http.StatusInternalServerError, "a\x00b\xff\xfec")), env.Host("other", nil)
	id := host.Propose()
	if got := waitForAttempts(env, id, 2).Attempts[0].Reply; got != "a\uFFFDb\uFFFDc" {
		t.Errorf("the reply is kept as %q", got)
	}
	env.WaitForStatus(other.Propose(), client.StatusDelivered)
	host.Answer(nil)
	env.WaitForStatus(id, client.StatusDelivered)
	waitForNoJobs(env)
}

func TestRedirectIsAFailedAttempt(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, neverRetry)
	login := env.Host("login", nil)
	for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect} {
		host := env.Host("shop"+strconv.Itoa(status), saying(status, "", "Location", login.URL))
		p := waitForAttempts(env, host.Propose(), 1).Proposal
		if p.Status != client.StatusProposed || p.Delivery.State != "retrying" || !strings.Contains(p.Delivery.LastError, "redirects are not followed") {
			t.Errorf("after a %d: %s, %+v", status, p.Status, p.Delivery)
		}
	}
	wantEachSentOnce(t, login, 0)
}

func TestEndlessReplyEndsAtTheTimeout(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_DELIVERY_TIMEOUT=500ms")
	host := env.Host("shop", func(w http.ResponseWriter, r *http.Request) {
		for r.Context().Err() == nil {
			fmt.Fprint(w, ".")
			_ = http.NewResponseController(w).Flush()
			time.Sleep(50 * time.Millisecond)
		}
	})
	id := host.Propose()
	env.WaitForStatus(id, client.StatusDelivered)
	if attempts := env.Trace(id).Attempts; attempts[len(attempts)-1].DurationMS < 500 {
		t.Errorf("the attempts are %+v, want the last to have lasted until the timeout", attempts)
	}
}

func TestRetryAfterStaysBetweenTheUsualDelayAndTheCap(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_RETRY_BASE=10m")
	host := env.Host("shop", nil)
	for header, want := range map[string][2]time.Duration{
		"1800":                          {30 * time.Minute, 30 * time.Minute},
		"99999999999999999999":          {time.Hour, time.Hour},
		"Fri, 31 Dec 2100 23:59:59 GMT": {time.Hour, time.Hour},
		"1":                             {8 * time.Minute, 12 * time.Minute},
		"-5":                            {8 * time.Minute, 12 * time.Minute},
		"Sun, 06 Nov 1994 08:49:37 GMT": {8 * time.Minute, 12 * time.Minute},
		"soon":                          {8 * time.Minute, 12 * time.Minute},
	} {
		host.Answer(saying(http.StatusInternalServerError, "", "Retry-After", header))
		trace := waitForAttempts(env, host.Propose(), 1)
		if delay := trace.Proposal.Delivery.NextAttemptAt.Sub(trace.Attempts[0].StartedAt); delay < want[0] || delay > want[1]+time.Minute {
			t.Errorf("Retry-After: %s gives a delay of %s, want %v", header, delay, want)
		}
	}
}

func TestEchoedKeyIsKeptNowhere(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, neverRetry)
	host := env.Host("shop", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "who is "+r.Header.Get("Authorization"), http.StatusUnauthorized)
	})
	id := host.Propose()
	if got := waitForAttempts(env, id, 1).Attempts[0].Reply; got != "who is Bearer [redacted]\n" {
		t.Errorf("the reply is kept as %q", got)
	}
	if forAgent := env.Get(env.AgentKey, "/api/action-proposals/"+id+"/trace").Want(http.StatusOK).Body; strings.Contains(forAgent, "who is") {
		t.Errorf("an agent can read the sink's reply: %s", forAgent)
	}
	if tables := env.TablesHolding("who is"); !slices.Equal(tables, []string{"attempts"}) {
		t.Errorf("the reply is in %v, want it in attempts alone", tables)
	}

	// An answer that is not HTTP is quoted by net/http's own error.
	host.Answer(func(w http.ResponseWriter, r *http.Request) {
		if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
			fmt.Fprintf(conn, "%s\r\n\r\n", r.Header.Get("Authorization"))
			conn.Close()
		}
	})
	waitForAttempts(env, host.Propose(), 1)
	if tables := env.TablesHolding(host.Key); tables != nil || strings.Contains(env.Log(), host.Key) {
		t.Errorf("the key is in the log, or in the tables %v", tables)
	}
}

func TestMissingSinkIsRetriedUntilItIsBack(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t, neverRetry)
	host := env.Host("shop", nil)
	id := host.Propose()
	reimport(env, host, strings.Replace(host.Registration("null"), host.URL+"/sink", "", 1))
	env.StartWorker()
	if d := waitForAttempts(env, id, 1).Proposal.Delivery; d.State != "retrying" || !strings.Contains(d.LastError, "no sink") {
		t.Errorf("the delivery is %+v, want it retrying for want of a sink", d)
	}
	reimport(env, host, host.Registration("null"))
	env.WaitForStatus(id, client.StatusDelivered)
}

func TestWorkerDialsOnlyItsAllowedNetworks(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t, neverRetry)
	host := env.Host("shop", nil)
	env.StartWorker("GOVERN_ALLOW_NETWORKS=")
	if d := waitForAttempts(env, host.Propose(), 1).Proposal.Delivery; !strings.Contains(d.LastError, "GOVERN_ALLOW_NETWORKS") {
		t.Errorf("the delivery is %+v, want an error that names the setting", d)
	}
	wantEachSentOnce(t, host, 0)
}
