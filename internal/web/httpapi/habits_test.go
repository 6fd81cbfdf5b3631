package httpapi_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

// postLoosely is env.Post without the check against the OpenAPI document, which describes only the clean forms.
func postLoosely(env *governtest.Env, key, path, body string) governtest.Response {
	env.T.Helper()
	request, err := http.NewRequestWithContext(env.T.Context(), http.MethodPost, env.URL+path, strings.NewReader(body))
	env.Must(err)
	request.Header.Set("Authorization", "Bearer "+key)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	env.Must(err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	env.Must(err)
	return governtest.Response{T: env.T, Status: response.StatusCode, Header: response.Header, Body: string(reply)}
}

func TestLooseCreateIsTheSameProposalAsTheCleanOne(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("7", nil)
	tomorrow := time.Now().Add(24 * time.Hour).Truncate(time.Minute).In(time.FixedZone("", 8*60*60))
	const tenant = `"runtime_context":{"host_context":{"organization_slug":"42"}}`
	for _, c := range []struct{ loose, clean string }{
		{`"metadata":[],"payload":[ ],"context_snapshot":[],"review_payload":[]`, `"metadata":{}`},
		{`"runtime_context":[]`, `"runtime_context":null,"payload":null,"expires_at":null,"expires_in":null`},
		{`"runtime_context":{"host_context":[]}`, `"runtime_context":{"organization_slug":null,"host_organization_slug":null}`},
		{`"runtime_context":{"host_context":{"organization_slug":42}}`, tenant},
		{`"runtime_context":{"host_context":[],"host_organization_slug":42}`, tenant},
		{`"runtime_context":{"host_context":{"organization_slug":42},"host_organization_slug":"42"}`, tenant},
		{`"idempotency_key":9007199254740993,"bot_profile_id":7`, `"idempotency_key":"9007199254740993"`},
		{`"expires_in":"3600"`, `"expires_in":3600`},
		{`"expires_at":"` + tomorrow.Format("2006-01-02T15:04Z07:00") + `"`, `"expires_at":"` + tomorrow.UTC().Format(time.RFC3339) + `"`},
	} {
		key := `"idempotency_key":"` + strings.ReplaceAll(c.loose, `"`, "") + `"`
		loose := host.ProposalBody(key, c.loose)
		created := postLoosely(env, env.AgentKey, proposals, loose).Want(http.StatusCreated).Body
		equal(t, c.loose, env.Post(env.AgentKey, proposals, host.ProposalBody(key, c.clean)).Want(http.StatusOK).Body, created)
		equal(t, c.loose, postLoosely(env, env.AgentKey, proposals, loose).Want(http.StatusOK).Body, created)
	}
	listed := governtest.Decode[struct{ Data []client.Proposal }](env.Get(env.AgentKey, proposals+"?host_tenant=42"))
	equal(t, "proposals of the tenant", len(listed.Data), 3)

	// What is inside an object is the agent's own, and reaches the host as written.
	const payload = `"payload":{"tags":[],"order_id":42,"amount":"10"}`
	contains(t, env.Post(env.AgentKey, proposals, host.ProposalBody(payload)).Body, payload)
}

func TestLooseReportIsRecordedAsTheCleanOne(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	const occurred = `"occurred_at":"2027-01-04T09:30:00.000Z"`
	for loose, want := range map[string]string{
		`"occurred_at":"2027-01-04T17:30+08:00"`:                                                          occurred,
		`"occurred_at":"2027-01-04T17:30:00+0800"`:                                                        occurred,
		`"occurred_at":{"date":"2027-01-04 17:30:00.000000","timezone_type":3,"timezone":"Asia\/Taipei"}`: occurred,
		`"occurred_at":{"date":"2027-01-04 17:30:00.000000","timezone_type":1,"timezone":"+08:00"}`:       occurred,
		`"occurred_at":"0001-01-01T00:00:00Z","actor":"mei"`:                                              `"actor":"mei"}`,
		`"actor":17`: `"actor":"17"`,
		`"actor":[]`: `"actor":{}`,
	} {
		path := proposals + "/" + host.Propose()
		fact := `{"action_proposal_lifecycle":{"status":"accepted","writer":"surface","idempotency_key":88,` + loose + `}}`
		contains(t, postLoosely(env, host.Key, path+"/lifecycle", fact).Want(http.StatusOK).Body, want, `"idempotency_key":"88"`)
		receipt := `{"outcome":"succeeded","idempotency_key":89,"permit_id":null,` + loose + `}`
		contains(t, postLoosely(env, host.Key, path+"/receipts", receipt).Want(http.StatusCreated).Body, want, `"idempotency_key":"89"`)
	}
}

func TestLooseRegistrationAndGrantAreTheCleanOnes(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	const path, start = "/api/host-runtime-registrations", `{"kind":"host_runtime_registration",`
	postLoosely(env, env.AdminKey, path, start+`"host":"shop","bot_profile":{"id":6,"proposal_policy":[]},"capabilities":[]}`).Want(http.StatusCreated)
	contains(t, env.Post(env.AdminKey, path, start+`"host":"shop","bot_profile":{"id":"6"}}`).Body, `"unchanged"`)

	grant := postLoosely(env, env.AdminKey, "/api/authority-grants",
		`{"host":"shop","bot_profile_id":6,"kinds":["refund"],"host_tenant":42,"max_permits":"10","expires_at":"2999-01-04 17:30:00+08"}`)
	contains(t, grant.Want(http.StatusCreated).Body,
		`"bot_profile_id":"6"`, `"host_tenant":"42"`, `"max_permits":10`, `"expires_at":"2999-01-04T09:30:00.000Z"`)
}

func TestLooseQueryIsTheCleanOne(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	id := env.Host("shop", nil).Propose()
	later := env.Proposal(id).CreatedAt.Add(time.Hour).In(time.FixedZone("CST", 8*60*60))
	for _, text := range []string{url.QueryEscape(later.String()), later.Format("2006-01-02+15:04:05-07"), later.Format("2006-01-02T15:04-0700")} {
		contains(t, env.Get(env.AgentKey, proposals+"?created_before="+text).Want(http.StatusOK).Body, id)
		contains(t, env.Get(env.AgentKey, proposals+"?created_after="+text).Want(http.StatusOK).Body, `"data":[]`)
	}
	env.Get(env.AgentKey, proposals+"/"+id+"?while=proposed&while=delivered").Want(http.StatusOK)
	unprocessable("invalid_status", "while").check("a second status", env.Get(env.AgentKey, proposals+"/"+id+"?while=proposed&while=done"))
}

func TestWhatCannotBeReadIsRefusedWithItsCause(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	compressed := func(with func(io.Writer) io.WriteCloser) string {
		var body bytes.Buffer
		w := with(&body)
		_, err := io.WriteString(w, host.ProposalBody())
		env.Must(errors.Join(err, w.Close()))
		return body.String()
	}
	for _, c := range []struct{ body, cause string }{
		{compressed(func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) }), "compressed"},
		{compressed(func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) }), "compressed"},
		{"\xff\xfe{\x00}\x00", "UTF-16"},
		{"bot_profile_id=shop&display%5Btitle%5D=Refund", "form-encoded"},
		{url.QueryEscape(host.ProposalBody()), "form-encoded"},
		{"--boundary\r\nContent-Disposition: form-data", "multipart"},
		{"", "empty"},
		{"<proposal/>", "XML"},
		{"[object Object]", "encode it as JSON"},
		{"{'kind': 'refund_order'}", "encode it as JSON"},
		{"{kind=refund_order}", "encode it as JSON"},
		{`{"kind"=>"refund_order"}`, "encode it as JSON"},
		{host.ProposalBody(`"payload":"{\"order_id\":1}"`), "payload must be a JSON object, not a string"},
		{host.ProposalBody(`"metadata":["a"]`), "metadata must be a JSON object"},
		{host.ProposalBody(`"runtime_context":[1]`), "runtime_context must be a JSON object"},
		{host.ProposalBody(`"runtime_context":{"host_context":{"organization_slug":4.2e1}}`), "organization_slug must be a string, or a whole number"},
		{host.ProposalBody(`"runtime_context":{"host_context":{"organization_slug":1},"host_organization_slug":2}`), "differs from"},
		{host.ProposalBody(`"kind":3`), "kind must be a string"},
		{host.ProposalBody(`"expires_in":"1 hour"`), "expires_in must be a number"},
		{host.ProposalBody(`"expires_in":"null"`), "expires_in must be a number"},
		{host.ProposalBody(`"expires_at":1799055000.5`), "expires_at is a number, which may be seconds or milliseconds"},
		{host.ProposalBody(`"expires_at":"2027-01-04T17:30"`), "expires_at has no zone"},
	} {
		reply := env.Post(env.AgentKey, proposals, c.body)
		if reply.Status/100 != 4 || !strings.Contains(reply.Body, c.cause) {
			t.Errorf("%.200q: got %d %s, want %q", c.body, reply.Status, reply.Body, c.cause)
		}
	}
}
