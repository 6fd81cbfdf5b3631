package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

const deliveryJobs = `SELECT count(*) FROM river_job`

func TestCreateStoresTheProposalItsFactAndItsJob(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)

	created := env.Post(env.AgentKey, proposals,
		`{"bot_profile_id":"shop","kind":"退款","display":{"title":"Refund"},"payload":null,"runtime_context":null,"expires_at":null}`,
		"Idempotency-Key: 訂單 7", "Content-Type: application/x-www-form-urlencoded")
	p := proposalIn(created, http.StatusCreated)

	contains(t, created.Body, `"idempotency_key":"訂單 7","status":"proposed","kind":"退款","host":"shop","bot_profile_id":"shop"`,
		`"runtime_context":{"organization_slug":"default","host_context":{},"host_organization_slug":null}`,
		`"payload":{},"context_snapshot":{},"review_payload":{},"permit_required":false`,
		`"metadata":{},"created_by":{"key_id":"`, `","name":""},"host_ref":null,"decision":null,"execution":null,"discrepancies":[],"delivery":{"state":"pending","attempts":0`)
	equal(t, "the default lifetime", p.ExpiresAt.Sub(p.CreatedAt), 7*24*time.Hour)
	equal(t, "what Location gives", env.Get(env.AgentKey, created.Header.Get("Location")).Body, created.Body)
	equal(t, "facts", facts(env, p.ID), "proposed/tonetify")
	equal(t, "jobs", env.Count(deliveryJobs), 1)
	equal(t, "requests to the host", len(host.Requests()), 0)
}

func TestCreateRefusesBadInputAndStoresNothing(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	reimport(env, host, "sinkless", "null", `"action_proposal_sink":{"url":""}`)
	reimport(env, host, "strict", `{"require_host_tenant":true,"kinds":["refund_order"]}`, sink)
	const tenant = "runtime_context.host_context.organization_slug"
	in := func(d time.Duration) string { return `"expires_at":"` + time.Now().Add(d).Format(time.RFC3339) + `"` }

	for fields, want := range map[string]refusal{
		`"bot_profile_id":null`:       invalid("bot_profile_id"),
		`"bot_profile_id":"nobody"`:   unprocessable("unknown_profile", "bot_profile_id"),
		`"bot_profile_id":"sinkless"`: unprocessable("sink_not_configured", "bot_profile_id"),
		`"bot_profile_id":"strict"`:   invalid(tenant),

		`"bot_profile_id":"strict","kind":"wire","runtime_context":{"host_organization_slug":"a"}`: invalid("kind"),

		`"kind":""`:         invalid("kind"),
		`"kind":7`:          invalid("kind"),
		`"kind":" refund"`:  invalid("kind"),
		`"kind":"a\u0000b"`: invalid("kind"),
		`"kind":"a\u3000"`:  invalid("kind"),

		`"kind":"` + strings.Repeat("退", 256) + `"`:               invalid("kind"),
		`"idempotency_key":"` + strings.Repeat("k", 10_000) + `"`: invalid("idempotency_key"),

		`"idempotency_key":null`:   invalid("idempotency_key"),
		`"idempotency_key":"a\nb"`: invalid("idempotency_key"),
		`"display":null`:           invalid("display.title"),
		`"display":{"title":" "}`:  invalid("display.title"),
		`"display":{"Title":"a"}`:  invalid("display.title"),
		`"display":{"title":1}`:    invalid("display.title"),
		`"display":"Refund"`:       invalid("display"),
		`"payload":[1]`:            invalid("payload"),
		`"context_snapshot":"a"`:   invalid("context_snapshot"),
		`"review_payload":true`:    invalid("review_payload"),
		`"metadata":1`:             invalid("metadata"),
		`"expire_at":"soon"`:       invalid("expire_at"),
		`"Kind":"refund_order"`:    invalid("Kind"),
		`"status":"accepted"`:      invalid("status"),

		`"runtime_context":[1]`:                                                                     invalid("runtime_context"),
		`"runtime_context":{"tenant":"a"}`:                                                          invalid("runtime_context.tenant"),
		`"runtime_context":{"host_context":"a"}`:                                                    invalid("runtime_context.host_context"),
		`"runtime_context":{"host_context":{"organization_slug":""}}`:                               invalid(tenant),
		`"runtime_context":{"host_context":{"organization_slug":7.5}}`:                              invalid(tenant),
		`"runtime_context":{"organization_slug":"harbour"}`:                                         {http.StatusForbidden, "workspace_mismatch", "runtime_context.organization_slug"},
		`"runtime_context":{"host_organization_slug":"a","host_context":{"organization_slug":"b"}}`: unprocessable("host_tenant_conflict", ""),

		`"expires_in":0`:                     invalid("expires_in"),
		`"expires_in":-1`:                    invalid("expires_in"),
		`"expires_in":"60s"`:                 invalid("expires_in"),
		`"expires_in":32000000`:              invalid("expires_in"),
		`"expires_in":1e400`:                 invalid("expires_in"),
		`"expires_in":60,` + in(time.Hour):   invalid("expires_in"),
		`"expires_at":"2999-01-01T00:00:00"`: invalid("expires_at"),
		`"expires_at":1900000000`:            invalid("expires_at"),
		in(-time.Minute):                     invalid("expires_at"),
		in(367 * 24 * time.Hour):             invalid("expires_at"),
	} {
		want.check(fields, env.Post(env.AgentKey, proposals, host.ProposalBody(`"idempotency_key":"once"`, fields)))
	}
	unprocessable("idempotency_key_mismatch", "idempotency_key").check("two keys",
		env.Post(env.AgentKey, proposals, host.ProposalBody(`"idempotency_key":"once"`), "Idempotency-Key: other"))
	for _, header := range []string{strings.Repeat("k", 10_000), "\xff\xfe"} {
		invalid("idempotency_key").check("a bad header",
			env.Post(env.AgentKey, proposals, host.ProposalBody(`"idempotency_key":null`), "Idempotency-Key: "+header))
	}

	equal(t, "rows", env.Count(`SELECT count(*) FROM proposals`)+env.Count(deliveryJobs), 0)
	host.Propose(`"idempotency_key":"once"`)
}

func TestCreateTakesTheLongestNamesAndEitherExpiry(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil, `{"expires_in":3600}`)

	var name strings.Builder
	for i := range rune(govern.MaxNameLength) {
		name.WriteRune(0x20000 + i*157) // four bytes each, and too varied to compress
	}
	id := host.Propose(fmt.Sprintf(`"kind":"%s","idempotency_key":"%[1]s","runtime_context":{"host_organization_slug":"%[1]s"}`, &name))
	host.Report(id, "accepted", `"host_ref":"`+name.String()+`"`).Want(http.StatusOK)

	for fields, want := range map[string]time.Duration{``: time.Hour, `"expires_in":90.5`: 90500 * time.Millisecond, `"expires_in":31536000`: 8760 * time.Hour} {
		p := env.Proposal(host.Propose(fields))
		equal(t, fields, p.ExpiresAt.Sub(p.CreatedAt), want)
	}
	at := time.Now().Add(48 * time.Hour).Truncate(time.Second)
	p := env.Proposal(host.Propose(`"expires_at":"` + at.In(time.FixedZone("", 8*3600)).Format(time.RFC3339) + `"`))
	equal(t, "expires_at", p.ExpiresAt, at.UTC())
}

func TestHostTenantIsNeverTheWorkspace(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	for sent, want := range map[string]string{
		`{"organization_slug":"default"}`:                          `"host_context":{},"host_organization_slug":null`,
		`{"host_context":{"z":1.0,"organization_slug":"a"}}`:       `"host_context":{"z":1.0,"organization_slug":"a"},"host_organization_slug":"a"`,
		`{"host_organization_slug":"a"}`:                           `"host_context":{"organization_slug":"a"},"host_organization_slug":"a"`,
		`{"host_organization_slug":"a","host_context":{"user":7}}`: `"host_context":{"user":7,"organization_slug":"a"},"host_organization_slug":"a"`,

		`{"host_organization_slug":"a","host_context":{"organization_slug":"a"}}`:  `"host_context":{"organization_slug":"a"},"host_organization_slug":"a"`,
		`{"host_organization_slug":"a","host_context":{"organization_slug":null}}`: `"host_context":{"organization_slug":"a"},"host_organization_slug":"a"`,
	} {
		reply := env.Post(env.AgentKey, proposals, host.ProposalBody(`"runtime_context":`+sent)).Want(http.StatusCreated)
		contains(t, reply.Body, `"runtime_context":{"organization_slug":"default",`+want+`}`)
	}
}

func TestContentReachesTheHostAsWrittenAndMetadataDoesNot(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", nil)
	written := []string{
		`"display":{"title":"a\u0000b <&> \ud83d\ude00 \/","status":"proposed"}`,
		`"payload":{"z":9007199254740993,"a":1.10,"e":1e400,"nul":"\u0000"}`,
		`"context_snapshot":{"b":-0,"a":"\u00e9é"}`,
		`"review_payload":{"status":"accepted","permit_required":true,"expires_in":0}`,
	}

	id := host.Propose(append(written, `"metadata":{"run":"private-run"}`)...)
	env.WaitForStatus(id, client.StatusDelivered)

	delivery := host.Requests()[0]
	contains(t, string(delivery.Body), append(written, `"status":"proposed","kind"`, `"permit_required":false,"created_at"`)...)
	lacks(t, string(delivery.Body), "private-run", "metadata")
	for _, path := range []string{proposals, proposals + "/" + id, proposals + "/" + id + "/trace"} {
		contains(t, env.Get(env.AgentKey, path).Body, append(written, `"metadata":{"run":"private-run"}`)...)
		lacks(t, env.Get(host.Key, path).Want(http.StatusOK).Body, "private-run", "metadata")
	}
	lacks(t, host.Report(id, "accepted").Want(http.StatusOK).Body, "private-run", "metadata")
}

func TestReplayComparesMeaningNotSpelling(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	reimport(env, host, "sibling", "null", sink)
	const first = `"idempotency_key":"k","payload":{"a":1.10,"b":{"x":"é/","y":[1,2]}},"expires_in":600,"runtime_context":{"host_organization_slug":"t"}`
	id := host.Propose(first)
	host.Report(id, "accepted").Want(http.StatusOK)

	for _, same := range []string{
		``, `"idempotency_key":null`, `"metadata":null`,
		`"payload":{ "b" : {"y":[1, 2], "\u0078":"\u00e9\/"}, "a":1.10 }`,
		`"runtime_context":{"organization_slug":"default","host_context":{"organization_slug":"t"}}`,
	} {
		reply := env.Post(env.AgentKey, proposals, host.ProposalBody(first, same), "Idempotency-Key: k")
		p := proposalIn(reply, http.StatusOK)
		equal(t, same, []string{p.ID, string(p.Status), reply.Header.Get("Idempotent-Replayed")}, []string{id, "accepted", "true"})
	}
	for _, other := range []string{
		`"payload":{"a":1.1,"b":{"x":"é/","y":[1,2]}}`, `"payload":{"a":1.10,"b":{"x":"é/","y":[2,1]}}`,
		`"kind":"wire"`, `"bot_profile_id":"sibling"`, `"display":{"title":"Other"}`, `"context_snapshot":{"a":1}`,
		`"review_payload":{"a":1}`, `"metadata":{"a":1}`, `"expires_in":601`, `"expires_in":null`,
		`"runtime_context":{"host_context":{"organization_slug":"t","user":1}}`,
	} {
		equal(t, other, keyReused.check(other, env.Post(env.AgentKey, proposals, host.ProposalBody(first, other))).ProposalID, id)
	}

	siblingOnly := env.Key(govern.KeyRequest{Role: govern.RoleAgent, Profile: "sibling"})
	problem := keyReused.check("another profile's", env.Post(siblingOnly, proposals, host.ProposalBody(first, `"bot_profile_id":"sibling"`)))
	equal(t, "an id outside the key's reach", problem.ProposalID, "")
	equal(t, "proposals", env.Count(`SELECT count(*) FROM proposals`), 1)
}

func TestKeyIsUniqueOnlyWithinAHostAndTenant(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	for _, host := range []*governtest.Host{env.Host("shop", nil), env.Host("bank", nil), env.Workspace("staging").Host("shop", nil)} {
		for _, tenant := range []string{`null`, `"a"`, `"A"`} {
			host.Propose(`"idempotency_key":"k","runtime_context":{"host_organization_slug":` + tenant + `}`) // insists on 201
		}
	}
	equal(t, "proposals", env.Count(`SELECT count(*) FROM proposals`), 9)
}

func TestReplayOutlivesWhatMadeTheRequestValid(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	body := host.ProposalBody()
	id := idIn(env.Post(env.AgentKey, proposals, body), http.StatusCreated)

	at := time.Now().Add(2 * time.Second)
	brief := host.ProposalBody(`"expires_at":"` + at.Format(time.RFC3339Nano) + `"`)
	env.Post(env.AgentKey, proposals, brief).Want(http.StatusCreated)
	governtest.Eventually(t, "expires_at to pass", func() bool { return time.Now().After(at) })
	env.Post(env.AgentKey, proposals, brief).Want(http.StatusOK)

	for _, change := range []struct {
		policy, capabilities string
		now                  refusal
	}{
		{`{"kinds":["wire"]}`, sink, invalid("kind")},
		{`{"require_host_tenant":true}`, sink, invalid("")},
		{`null`, ``, unprocessable("sink_not_configured", "")},
	} {
		reimport(env, host, "shop", change.policy, change.capabilities)
		change.now.check("a new proposal", env.Post(env.AgentKey, proposals, host.ProposalBody()))
		equal(t, "the replay", idIn(env.Post(env.AgentKey, proposals, body), http.StatusOK), id)
	}
	reimport(env, host, "shop", "null", sink)
	host.Propose()
}

func TestIdenticalCreatesAtTwoAPIsMakeOneDelivery(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", nil)
	apis, body := []string{env.URL, env.StartAPI()}, host.ProposalBody()

	replies := make([]governtest.Response, 50)
	var racers sync.WaitGroup
	for i := range replies {
		racers.Go(func() { replies[i] = env.Post(env.AgentKey, apis[i%2]+proposals, body) })
	}
	racers.Wait()

	id, statuses := idIn(replies[0], replies[0].Status), map[int]int{}
	for _, reply := range replies {
		statuses[reply.Status]++
		equal(t, "id", idIn(reply, reply.Status), id)
	}
	equal(t, "statuses", statuses, map[int]int{http.StatusCreated: 1, http.StatusOK: 49})
	env.WaitForStatus(id, client.StatusDelivered)
	equal(t, "deliveries", len(host.Requests()), 1)
	equal(t, "jobs ever made", env.Count(`SELECT last_value FROM river_job_id_seq`), 1)
}

func TestCreateThatFailsLeavesNothingAndCanBeRepeated(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	body := env.Host("shop", nil).ProposalBody()
	// Deferred, so that it fails the commit, when every row has been written.
	env.Exec(`CREATE FUNCTION fill_disk() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE disk_full; END $$;
		CREATE CONSTRAINT TRIGGER fill_disk AFTER INSERT ON river_job INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION fill_disk()`)

	env.Post(env.AgentKey, proposals, body).WantProblem(http.StatusServiceUnavailable, "unavailable")
	equal(t, "rows", env.Count(`SELECT (SELECT count(*) FROM proposals) + (SELECT count(*) FROM events)`)+env.Count(deliveryJobs), 0)

	env.Exec(`DROP FUNCTION fill_disk CASCADE`)
	env.Post(env.AgentKey, proposals, body).Want(http.StatusCreated)
	equal(t, "jobs", env.Count(deliveryJobs), 1)
}
