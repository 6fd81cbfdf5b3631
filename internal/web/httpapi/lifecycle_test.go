package httpapi_test

import (
	"cmp"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

type reported struct {
	Proposal client.Proposal
	Fact     client.Event
}

func reportedIn(reply governtest.Response) reported {
	reply.T.Helper()
	return governtest.Decode[reported](reply.Want(http.StatusOK))
}

func callback(env *governtest.Env, key, id, fields string, headers ...string) governtest.Response {
	env.T.Helper()
	return env.Post(key, proposals+"/"+id+"/lifecycle", `{"action_proposal_lifecycle":{`+fields+`}}`, headers...)
}

func TestCallbackKeepsWhatTheHostSent(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	id := host.Propose()
	hostKey, err := env.App.Registry.Authenticate(t.Context(), host.Key)
	env.Must(err)

	reply := callback(env, host.Key, id, `"contract_version":"v1","status":"accepted","writer":"surface","idempotency_key":"k",
		"proposal_id":"`+id+`","host_ref":9007199254740993,"actor":{"name":"美"},"reason":"ok\u0000",
		"occurred_at":"2026-05-01T17:30:00+08:00","evidence":[1.10],"desk":{"n":1e400}`, "Idempotency-Key: k")

	kept := `"idempotency_key":"k","host_ref":"9007199254740993","actor":{"name":"美"},"reason":"ok\u0000",` +
		`"occurred_at":"2026-05-01T09:30:00.000Z","evidence":[1.10],"extra":{"desk":{"n":1e400}}`
	contains(t, reply.Want(http.StatusOK).Body, kept, `"key_id":"`+hostKey.ID.String()+`"`,
		`"host_ref":"9007199254740993","decision":{"status":"accepted","actor":{"name":"美"},"reason":"ok\u0000","at":"2026-05-01T09:30:00.000Z"},"execution":null`,
		`"state":"stopped"`)
	contains(t, env.Get(env.AgentKey, proposals+"/"+id+"/trace").Body, kept)

	replay := callback(env, host.Key, id, `"status":"accepted","writer":"surface","reason":"other","host_ref":"other"`, "Idempotency-Key: k")
	equal(t, "a replay", replay.Want(http.StatusOK).Body, reply.Body)
	equal(t, "Idempotent-Replayed", []string{reply.Header.Get("Idempotent-Replayed"), replay.Header.Get("Idempotent-Replayed")}, []string{"", "true"})

	keyReused.check("another status", callback(env, host.Key, id, `"status":"rejected","writer":"surface","idempotency_key":"k"`))
	equal(t, "facts", facts(env, id), "proposed/tonetify accepted/surface")
	callback(env, host.Key, host.Propose(), `"status":"rejected","writer":"surface","idempotency_key":"k"`).Want(http.StatusOK)
}

func TestCallbackRefusesBadInputAndStoresNothing(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	id := host.Propose()
	const sound = `"status":"executed","writer":"host","idempotency_key":"k"`

	for fields, want := range map[string]refusal{
		`"writer":"host","idempotency_key":"k"`:                      unprocessable("invalid_status", "status"),
		`"status":"executed","idempotency_key":"k"`:                  unprocessable("invalid_writer", "writer"),
		`"status":"executed","writer":"host"`:                        invalid("idempotency_key"),
		`"status":"Executed","writer":"host","idempotency_key":"k"`:  unprocessable("invalid_status", "status"),
		`"status":"executed","writer":"agent","idempotency_key":"k"`: unprocessable("invalid_writer", "writer"),

		sound + `,"contract_version":"v2"`:                     unprocessable("unsupported_contract_version", "contract_version"),
		sound + `,"proposal_id":"` + uuid.NewString() + `"`:    unprocessable("proposal_mismatch", "proposal_id"),
		sound + `,"host_ref":{}`:                               invalid("host_ref"),
		sound + `,"host_ref":"a\u0000"`:                        invalid("host_ref"),
		sound + `,"occurred_at":"yesterday"`:                   invalid("occurred_at"),
		sound + `,"actor":"` + strings.Repeat("a", 5000) + `"`: invalid("actor"),
		sound + `,"reason":1`:                                  invalid("action_proposal_lifecycle.reason"),
		sound + `,"status":"rejected"`:                         invalidJSON,
		sound + `,"desk":1,"desk":2`:                           invalidJSON,
	} {
		want.check(fields, callback(env, host.Key, id, fields))
	}
	path := proposals + "/" + id + "/lifecycle"
	invalid("action_proposal_lifecycle").check("no envelope", env.Post(host.Key, path, "{"+sound+"}"))
	unprocessable("proposal_mismatch", "proposal_id").check("an id beside the envelope",
		env.Post(host.Key, path, `{"proposal_id":"7","action_proposal_lifecycle":{`+sound+`}}`))
	unprocessable("idempotency_key_mismatch", "").check("two keys", callback(env, host.Key, id, sound, "Idempotency-Key: other"))
	for _, unknown := range []string{uuid.NewString(), "7"} {
		notFound.check(unknown, callback(env, host.Key, unknown, sound))
		notFound.check(unknown, callback(env, host.Key, unknown, `"status":"done"`))
	}
	contains(t, callback(env, host.Key, id, `"status":"done"`).Body, "proposed, failed, delivered, accepted, expired, rejected, executed")
	equal(t, "facts", facts(env, id), "proposed/tonetify")
}

func TestEachStatusHasOneWriterThatTheKeyMustHold(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	only := func(writer govern.Writer) string {
		return env.Key(govern.KeyRequest{Role: govern.RoleHost, Host: "shop", Writers: []govern.Writer{writer}})
	}
	writerOf := map[govern.Status]string{"accepted": "surface", "rejected": "surface", "executed": "host", "expired": "host"}

	for holds, key := range map[string]string{"surface host": host.Key, "surface": only("surface"), "host": only("host")} {
		id := host.Propose()
		for _, status := range govern.Statuses {
			for _, writer := range []string{"tonetify", "surface", "host"} {
				fields := fmt.Sprintf(`"status":%q,"writer":%q,"idempotency_key":"%[1]s %[2]s"`, status, writer)
				reply := callback(env, key, id, fields)
				if writerOf[status] == writer && strings.Contains(holds, writer) {
					equal(t, holds+": "+fields, reply.Status, http.StatusOK)
				} else if problem := writerNotAllowed.check(holds+": "+fields, reply); status == govern.StatusFailed {
					contains(t, problem.Detail, "/receipts")
				}
			}
		}
	}

	surface, path := only("surface"), proposals+"/"+host.Propose()
	writerNotAllowed.check("a permit", env.Post(surface, path+"/permits", ""))
	writerNotAllowed.check("a receipt", env.Post(surface, path+"/receipts", `{"idempotency_key":"k","outcome":"succeeded"}`))
	writerNotAllowed.check("a redemption", env.Post(surface, "/api/execution-permits/redeem", `{"credential":"c"}`))
}

func TestLateAndContradictoryFactsAreStored(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	for _, c := range []struct{ sent, status, open string }{
		{"accepted", "accepted", ""},
		{"executed", "executed", ""},
		{"executed accepted", "executed", ""},
		{"accepted expired", "expired", ""},
		{"rejected accepted accepted", "rejected", "conflicting_decisions"},
		{"executed rejected", "executed", "executed_despite_rejection"},
		{"expired executed", "executed", "executed_despite_expiry"},
	} {
		id, sent := host.Propose(), strings.Fields(c.sent)
		var last reported
		for _, status := range sent {
			last = reportedIn(host.Report(id, status))
		}
		equal(t, c.sent, []string{string(last.Proposal.Status), strings.Join(last.Proposal.Discrepancies, " ")}, []string{c.status, c.open})
		trace := env.Trace(id)
		equal(t, c.sent+": facts and discrepancies", []int{len(trace.Facts), len(trace.Discrepancies)}, []int{1 + len(sent), len(strings.Fields(c.open))})
		equal(t, c.sent+": has a decision", last.Proposal.Decision != nil, c.sent != "executed")
	}

	id := host.Propose()
	host.Report(id, "accepted", `"host_ref":"first"`).Want(http.StatusOK)
	p := reportedIn(host.Report(id, "executed", `"host_ref":"second"`)).Proposal
	equal(t, "two references", append(p.Discrepancies, p.HostRef), []string{"host_ref_mismatch", "first"})
}

func TestRepeatsOfAStatusAreBounded(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	id := host.Propose()
	accept := func(n int) governtest.Response {
		return callback(env, host.Key, id, fmt.Sprintf(`"status":"accepted","writer":"surface","idempotency_key":"%d"`, n))
	}
	for n := range 1 + govern.MaxRepeats {
		accept(n).Want(http.StatusOK)
	}
	conflict("limit_reached").check("one more", accept(-1))
	accept(0).Want(http.StatusOK)
	host.Report(id, "executed").Want(http.StatusOK)
}

func TestWorkerExpiresUnderEachPolicy(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	down := governtest.Answering(http.StatusInternalServerError)
	either := env.Host("either", nil)
	byGovern := env.Host("by-govern", down, `{"expiry_writer":"tonetify"}`)
	byHost := env.Host("by-host", nil, `{"expiry_writer":"host"}`)
	byDownHost := env.Host("by-down-host", down, `{"expiry_writer":"host"}`)

	accepted, delivered, leftToHost := either.Propose(), either.Propose(), byHost.Propose()
	for _, id := range []string{accepted, delivered, leftToHost} {
		env.WaitForStatus(id, client.StatusDelivered)
	}
	either.Report(accepted, "accepted").Want(http.StatusOK)
	for _, id := range []string{accepted, leftToHost, delivered} {
		age(env, id, "8 days")
	}
	undelivered, neverSeen := byGovern.Propose(`"expires_in":0.3`), byDownHost.Propose(`"expires_in":0.3`)

	env.WaitForStatus(delivered, client.StatusExpired)
	p := env.WaitForStatus(undelivered, client.StatusExpired)
	if p.Decision.At.Before(p.ExpiresAt) || p.Delivery.State != "stopped" {
		t.Errorf("expired at %v with the delivery %s; want %v or later, and stopped", p.Decision.At, p.Delivery.State, p.ExpiresAt)
	}
	equal(t, "the delivery that the host never took", env.WaitForStatus(neverSeen, client.StatusFailed).Delivery.State, "stopped")
	equal(t, "delivered", facts(env, delivered), "proposed/tonetify delivered/tonetify expired/tonetify")
	equal(t, "accepted", env.Proposal(accepted).Status, client.StatusAccepted)
	equal(t, "left to the host", env.Proposal(leftToHost).Status, client.StatusDelivered)

	equal(t, "the host's expiry", reportedIn(byHost.Report(leftToHost, "expired")).Proposal.Status, client.StatusExpired)
	equal(t, "the host's expiry once accepted", reportedIn(either.Report(accepted, "expired")).Proposal.Status, client.StatusExpired)
	writerNotAllowed.check("the host's expiry under tonetify", byGovern.Report(undelivered, "expired"))
}

func TestLateCallbackWritesTheDueExpiryFirstUnderThePolicyOfItsCreation(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	before := host.Propose()
	reimport(env, host, "shop", `{"expiry_writer":"host"}`, sink)
	after := host.Propose()
	age(env, before, "8 days")
	age(env, after, "8 days")

	p := reportedIn(host.Report(before, "accepted")).Proposal
	equal(t, "status and discrepancies", append(p.Discrepancies, string(p.Status)), []string{"accepted_despite_expiry", "expired"})
	equal(t, "facts", facts(env, before), "proposed/tonetify expired/tonetify accepted/surface")

	host.Report(after, "accepted").Want(http.StatusOK)
	equal(t, "facts under host", facts(env, after), "proposed/tonetify failed/tonetify accepted/surface")
}

func TestWithdraw(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	act := func(key, id, action string) governtest.Response {
		return env.Post(key, proposals+"/"+id+"/"+action, "")
	}

	id := host.Propose()
	for _, key := range []string{env.AgentKey, env.AgentKey, env.AdminKey} {
		p := proposalIn(act(key, id, "withdraw"), http.StatusOK)
		equal(t, "withdrawn", []string{string(p.Status), p.Decision.Reason, p.Delivery.State}, []string{"expired", "withdrawn", "stopped"})
	}
	equal(t, "facts", facts(env, id), "proposed/tonetify expired/tonetify")
	conflict("not_deliverable").check("redelivery", act(env.AdminKey, id, "redeliver"))
	equal(t, "a late acceptance", reportedIn(host.Report(id, "accepted")).Proposal.Status, client.StatusExpired)

	for _, status := range []string{"accepted", "rejected", "executed"} {
		id := host.Propose()
		host.Report(id, status).Want(http.StatusOK)
		conflict("already_decided").check(status, act(env.AgentKey, id, "withdraw"))
	}
	writerNotAllowed.check("under host", act(env.AgentKey, env.Host("own", nil, `{"expiry_writer":"host"}`).Propose(), "withdraw"))
	act(env.AgentKey, env.Host("ours", nil, `{"expiry_writer":"tonetify"}`).Propose(), "withdraw").Want(http.StatusOK)
}

func TestOverdueDiscrepanciesOpenAndCloseThemselves(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	env.Post(env.AdminKey, "/api/authority-grants", `{"host":"shop","kinds":["refund_order"]}`).Want(http.StatusCreated)
	report := func(status string) func(string) {
		return func(id string) { host.Report(id, status).Want(http.StatusOK) }
	}
	redeem := func(id string) {
		report("accepted")(id)
		permit := governtest.Decode[struct{ Credential string }](env.Post(host.Key, proposals+"/"+id+"/permits", "").Want(http.StatusCreated))
		env.Post(host.Key, "/api/execution-permits/redeem", `{"credential":"`+permit.Credential+`"}`).Want(http.StatusOK)
	}
	giveUp := func(id string) {
		receipt := `{"idempotency_key":"k","outcome":"failed","permit_id":"` + env.Trace(id).Permits[0].ID + `"}`
		env.Post(host.Key, proposals+"/"+id+"/receipts", receipt).Want(http.StatusCreated)
	}

	for _, c := range []struct {
		kind       string
		grace      time.Duration
		start, end func(id string)
	}{
		{"acceptance_overdue", 15 * time.Minute, report("executed"), report("accepted")},
		{"execution_overdue", 24 * time.Hour, report("accepted"), report("executed")},
		{"receipt_overdue", 15 * time.Minute, redeem, giveUp},
		{"receipt_overdue", 15 * time.Minute, redeem, report("executed")},
	} {
		id := host.Propose()
		c.start(id)
		age(env, id, fmt.Sprint((c.grace-time.Minute).Minutes(), " minutes"))
		advance(env)
		equal(t, c.kind+" a minute early", env.Proposal(id).Discrepancies, []string{})
		age(env, id, "1 minute")
		advance(env)
		equal(t, c.kind+" when due", env.Proposal(id).Discrepancies, []string{c.kind})

		c.end(id)
		if trace := env.Trace(id); len(trace.Proposal.Discrepancies) > 0 || len(trace.Discrepancies) != 1 || trace.Discrepancies[0].ClosedAt.IsZero() {
			t.Errorf("%s did not close itself: %+v", c.kind, trace.Discrepancies)
		}
	}
}

func TestResolvingClosesADiscrepancyForGoodAndChangesNoFact(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	older, newer := contradict(host), contradict(host)
	open := func(query string) page[govern.Discrepancy] {
		return pageIn[govern.Discrepancy](env.Get(env.AdminKey, "/api/discrepancies"+query))
	}

	first := open("?limit=1")
	second := open("?limit=1&cursor=" + *cmp.Or(first.Next, new("")))
	equal(t, "the pages", []string{first.Data[0].ProposalID.String(), second.Data[0].ProposalID.String()}, []string{newer, older})
	equal(t, "the last cursor", second.Next, nil)

	path, before := "/api/discrepancies/"+first.Data[0].ID.String()+"/resolve", facts(env, newer)
	for _, body := range []string{`{}`, `{"note":" "}`, `{"note":"\u0000"}`, `{"note":"` + strings.Repeat("a", 5000) + `"}`} {
		invalid("note").check(body, env.Post(env.AdminKey, path, body))
	}
	for _, note := range []string{"查過了", "a second note"} {
		contains(t, env.Post(env.AdminKey, path, `{"note":"`+note+`"}`).Want(http.StatusOK).Body, `"note":"查過了"`, `"closed_at"`, `"resolved_by":"key `)
	}
	equal(t, "facts", facts(env, newer), before)
	equal(t, "open after another contradiction", reportedIn(host.Report(newer, "accepted")).Proposal.Discrepancies, []string{})
	equal(t, "still open", open("").Data, second.Data)
}

// contradict returns a new proposal with conflicting decisions.
func contradict(host *governtest.Host, fields ...string) string {
	id := host.Propose(fields...)
	host.Report(id, "accepted").Want(http.StatusOK)
	host.Report(id, "rejected").Want(http.StatusOK)
	return id
}
