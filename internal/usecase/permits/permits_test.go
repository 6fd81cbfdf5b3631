package permits_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/usecase/permits"
)

func TestChainFromGrantToReceipt(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	grantID := s.grant(`"max_permits":3`, `"bot_profile_id":"shop"`, `"host_tenant":"acme"`)
	payload := `{"z":9007199254740993,"a":1.10,"note":"` + strings.Repeat("x", 20_000) + `"}`
	id := s.accepted(`"payload":`+payload, `"runtime_context":{"host_context":{"organization_slug":"acme"}}`)

	permit := s.permit(id)
	want := fmt.Sprintf(`{"permit_id":%q,"proposal_id":%q,"action":{"kind":"refund_order","payload":%s,"host_context":{"organization_slug":"acme"}}}`,
		permit.ID, id, payload)
	if got := strings.TrimSpace(s.redeem(permit.Credential).Want(http.StatusOK).Body); got != want {
		t.Errorf("the redemption is %.200s, want the action as it was approved", got)
	}
	s.receipt(id, receiptBody("succeeded", permit.ID)).Want(http.StatusCreated)

	trace := s.Trace(id)
	if p := trace.Proposal; !p.PermitRequired || p.Status != client.StatusExecuted || len(trace.Discrepancies) != 0 {
		t.Errorf("the proposal is %s with %v", p.Status, trace.Discrepancies)
	}
	if p := trace.Permits[0]; p.State != "succeeded" || p.GrantID != grantID || p.RedeemedAt.IsZero() || p.ExpiresAt.Sub(p.IssuedAt) != 5*time.Minute {
		t.Errorf("the permit is %+v", p)
	}
	if grants := s.Get(s.AdminKey, "/api/authority-grants").Body; !strings.Contains(grants, `"permits_used":1,"permits_left":2`) {
		t.Errorf("the grants are %s", grants)
	}
}

func TestEachRefusalOfAPermitNamesItsCause(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	refused := func(id, code, detail string) {
		t.Helper()
		if got := s.ask(id).WantProblem(http.StatusConflict, code).Detail; !strings.Contains(got, detail) {
			t.Errorf("%s says %q, want %q in it", code, got, detail)
		}
	}
	s.Host("other", nil)
	s.Post(s.AdminKey, "/api/authority-grants", `{"host":"other","kinds":["refund_order"]}`).Want(http.StatusCreated)
	s.grant(`"kinds":["cancel_order"]`)
	s.grant(`"host_tenant":"acme"`)
	s.revoke(s.grant()).Want(http.StatusOK)
	s.Exec(`UPDATE grants SET expires_at = now() WHERE id = $1`, s.grant())
	id := s.accepted()
	refused(id, "no_authority", "no live grant")

	s.grant(`"max_permits":1`)
	refused(s.host.Propose(), "not_accepted", "proposed")

	late := s.accepted()
	s.expire(late)
	refused(late, "proposal_expired", "expires_at")

	s.host.Report(id, "accepted", `"host_ref":"one"`).Want(http.StatusOK)
	s.host.Report(id, "accepted", `"host_ref":"two"`).Want(http.StatusOK)
	refused(id, "discrepancy_open", "host_ref_mismatch")
	s.Post(s.AdminKey, "/api/discrepancies/"+s.Trace(id).Discrepancies[0].ID+"/resolve", `{"note":"one record, renamed"}`).Want(http.StatusOK)

	permit := s.permit(id)
	refused(s.accepted(), "no_authority", "no permits left")
	s.redeem(permit.Credential).Want(http.StatusOK)
	refused(id, "permit_outstanding", permit.ID)
}

func TestRedemptionChecksEverythingAgain(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	for i, c := range []struct {
		code      string
		meanwhile func(id string, permit issued)
	}{
		{"not_accepted", func(id string, _ issued) { s.host.Report(id, "rejected") }},
		{"not_accepted", func(id string, _ issued) { s.host.Report(id, "expired") }},
		{"not_accepted", func(id string, _ issued) { s.host.Report(id, "executed") }},
		{"proposal_expired", func(id string, _ issued) { s.expire(id) }},
		{"discrepancy_open", func(id string, _ issued) {
			s.host.Report(id, "accepted", `"host_ref":"one"`)
			s.host.Report(id, "accepted", `"host_ref":"two"`)
		}},
		{"no_authority", func(_ string, p issued) { s.revoke(p.GrantID) }},
		{"no_authority", func(_ string, p issued) { s.Exec(`UPDATE grants SET expires_at = now() WHERE id = $1`, p.GrantID) }},
		{"permit_expired", func(id string, _ issued) { s.lapse(id) }},
		{"permit_expired", func(id string, _ issued) { s.permit(id) }},
		{"permit_expired", func(id string, p issued) { s.receipt(id, receiptBody("failed", p.ID)) }},
		{"permit_spent", func(_ string, p issued) { s.redeem(p.Credential) }},
	} {
		s.grant(fmt.Sprintf(`"kinds":["kind%d"],"max_permits":1`, i))
		id := s.accepted(fmt.Sprintf(`"kind":"kind%d"`, i))
		permit := s.permit(id)
		c.meanwhile(id, permit)
		if reply := s.redeem(permit.Credential); reply.Status != http.StatusConflict || verdict(reply) != c.code {
			t.Errorf("case %d: got %d %s, want %s", i, reply.Status, reply.Body, c.code)
		}
	}
}

func TestCredentialWorksOnlyWholeAndForItsHostsExecutor(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.grant()
	id, neighbour := s.accepted(), s.accepted()
	credential := s.permit(id).Credential
	s.permit(neighbour)
	digits := func(id string) string { return strings.ReplaceAll(id, "-", "") }

	unknown := s.redeem("nonsense").WantProblem(http.StatusNotFound, "not_found")
	for _, wrong := range []string{
		credential[:len(credential)-1], credential + "x",
		strings.Replace(credential, digits(id), digits(neighbour), 1), strings.Replace(credential, digits(id), digits(uuid.NewString()), 1),
	} {
		if got := s.redeem(wrong).WantProblem(http.StatusNotFound, "not_found"); got != unknown {
			t.Errorf("got %+v, which differs from %+v", got, unknown)
		}
	}
	s.redeem("").WantProblem(http.StatusUnprocessableEntity, "invalid_request")

	surface := s.Key(govern.KeyRequest{Role: govern.RoleHost, Host: "shop", Writers: []govern.Writer{govern.WriterSurface}})
	for key, status := range map[string]int{s.Host("other", nil).Key: 404, surface: 403, s.AgentKey: 403, s.AdminKey: 403} {
		s.Post(key, "/api/execution-permits/redeem", `{"credential":"`+credential+`"}`).Want(status)
		s.Post(key, "/api/action-proposals/"+id+"/permits", "").Want(status)
		s.Post(key, "/api/action-proposals/"+id+"/receipts", receiptBody("failed", "")).Want(status)
	}
	s.redeem(credential).Want(http.StatusOK)
}

func TestWorkerReturnsLapsedPermitsAndNoticesMissingReceipts(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	grantID := s.grant(`"max_permits":2`)
	unused, silent := s.accepted(), s.accepted()
	s.permit(unused)
	permit := s.permit(silent)
	s.redeem(permit.Credential).Want(http.StatusOK)

	s.lapse(unused)
	s.backdate(silent, `UPDATE permits SET redeemed_at = redeemed_at - interval '16 minutes' WHERE proposal_id = $1`)
	s.StartWorker()
	governtest.Eventually(t, "the deadlines", func() bool {
		return s.used(grantID) == 1 && slices.Equal(s.Proposal(silent).Discrepancies, []string{"receipt_overdue"})
	})
	s.ask(silent).WantProblem(http.StatusConflict, "permit_outstanding")

	s.receipt(silent, receiptBody("failed", permit.ID)).Want(http.StatusCreated)
	if d := s.Trace(silent).Discrepancies[0]; d.ClosedAt.IsZero() || d.PermitID != permit.ID {
		t.Errorf("after the receipt, the discrepancy is %+v", d)
	}
	s.permit(silent)
}

func TestProposalHasALimitedNumberOfPermits(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	grantID := s.grant(`"max_permits":1`)
	id := s.accepted()
	got := race(govern.MaxRepeats+5, func(int) governtest.Response { return s.ask(id) })
	if wantVerdicts(t, got, map[string]int{"201": govern.MaxRepeats, "limit_reached": 5}); s.used(grantID) != 1 {
		t.Errorf("%d permits count against the grant, want only the last", s.used(grantID))
	}
}

func TestCredentialIsShownOnceAndKeptNowhere(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	spans, traced := tracetest.NewInMemoryExporter(), s.Open()
	traced.Tracer = sdk.NewTracerProvider(sdk.WithSyncer(spans)).Tracer("test")
	s = s.via(s.Serve(traced))
	s.grant()
	id := s.accepted()
	permit := s.permit(id)

	places := map[string]string{
		"the redemption": s.redeem(permit.Credential).Want(http.StatusOK).Body,
		"its refusal":    s.redeem(permit.Credential).Want(http.StatusConflict).Body,
		"a misspelling":  s.Post(s.host.Key, "/api/execution-permits/redeem", `{"credentials":"`+permit.Credential+`"}`).Want(422).Body,
		"a misplacement": s.receipt(id, receiptBody("failed", permit.Credential)).Want(422).Body,
		"the receipt":    s.receipt(id, receiptBody("succeeded", permit.ID)).Want(http.StatusCreated).Body,
		"the trace":      s.Get(s.AdminKey, "/api/action-proposals/"+id+"/trace").Want(http.StatusOK).Body,
		"the CLI":        s.CLI("proposals", "show", id).Stdout,
		"the log":        s.Log(),
		"the spans":      fmt.Sprint(spans.GetSpans()),
	}
	secret := permit.Credential[len(permit.Credential)-20:]
	for place, text := range places {
		if text == "" || text == "[]" || strings.Contains(text, secret) {
			t.Errorf("%s is empty or holds the credential: %.300s", place, text)
		}
	}
	if tables := s.TablesHolding(secret); tables != nil || !slices.Contains(s.TablesHolding(permit.ID), "permits") {
		t.Errorf("the credential is in %v, or the search cannot find even its permit", tables)
	}
}

func TestBadGrantIsRefusedByField(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.Host("other", nil)
	for body, field := range map[string]string{
		`{"kinds":["a"]}`:                                                   "host",
		`{"host":"nobody","kinds":["a"]}`:                                   "host",
		`{"host":"shop","kinds":[]}`:                                        "kinds",
		`{"host":"shop","kinds":["a"],"bot_profile_id":"other"}`:            "bot_profile_id",
		`{"host":"shop","kinds":["a"],"bot_profile_id":""}`:                 "bot_profile_id",
		`{"host":"shop","kinds":["a"],"host_tenant":""}`:                    "host_tenant",
		`{"host":"shop","kinds":["a"],"max_permits":0}`:                     "max_permits",
		`{"host":"shop","kinds":["a"],"max_permit":1}`:                      "max_permit",
		`{"host":"shop","kinds":["a"],"expires_at":"2001-01-01T00:00:00Z"}`: "expires_at",
	} {
		reply := s.Post(s.AdminKey, "/api/authority-grants", body)
		if reply.Status != http.StatusUnprocessableEntity || governtest.Decode[governtest.Problem](reply).Field != field {
			t.Errorf("%s gives %s, want the field %s", body, reply.Body, field)
		}
	}
	if grants := s.Count(`SELECT count(*) FROM grants`); grants != 0 {
		t.Errorf("%d grants were stored", grants)
	}
}

func TestLargeActionComesWithItsRedemptionOrSpendsNoPermit(t *testing.T) {
	t.Parallel()
	s := newShop(t)
	s.grant()
	payload := `{"lines":"` + strings.Repeat("x", 4*postgres.InlineBytes) + `"}`
	permit := s.permit(s.accepted(`"payload":` + payload))
	if size := permits.Credential(permit.Credential).Size(); size < len(payload) {
		t.Errorf("the credential asks for room for %d bytes, and the payload alone has %d", size, len(payload))
	}
	secret, _, _ := strings.Cut(permit.Credential, ".")
	s.redeem(secret + ".1").Want(http.StatusNotFound)

	// This view fails only the query that loads large content.
	s.Exec(`ALTER TABLE proposals RENAME TO stored;
		CREATE VIEW proposals AS SELECT id, workspace_id, host_id, profile_id, kind, host_tenant, idempotency_key, expiry_writer,
			permit_required, trace_parent, expires_at, created_by, metadata,
			CASE WHEN current_query() LIKE '%Contents%' THEN int4send(1 / (length(kind) * 0)) ELSE body END AS body FROM stored`)
	s.via(s.StartAPI()).redeem(permit.Credential).Want(http.StatusInternalServerError)
	s.Exec(`DROP VIEW proposals; ALTER TABLE stored RENAME TO proposals`)

	if reply := s.redeem(permit.Credential).Want(http.StatusOK); !strings.Contains(reply.Body, payload) {
		t.Errorf("the redemption lacks the payload: %.200s", reply.Body)
	}
	s.redeem(permit.Credential).Want(http.StatusConflict)
}
