package httpapi_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

func ofTenant(name string) string {
	return `"runtime_context":{"host_context":{"organization_slug":"` + name + `"}}`
}

func TestATenantsAgentActsOnlyForItsTenant(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil, `{"require_host_tenant":true}`)
	key := env.Key(govern.KeyRequest{Role: govern.RoleAgent, Name: "north-bot", HostTenant: "north", Tools: []string{"advisor"}})
	const sameKey, tool = `"idempotency_key":"order-1"`, "/api/bot-profiles/shop/tools/advisor"
	souths := host.Propose(sameKey, ofTenant("south"))

	created := governtest.Decode[client.Proposal](env.Post(key, proposals, host.ProposalBody(sameKey)).Want(http.StatusCreated))
	equal(t, "its tenant", created.RuntimeContext.HostTenant, "north")
	equal(t, "its host context", string(created.RuntimeContext.HostContext), `{"organization_slug":"north"}`)
	equal(t, "its creator", created.CreatedBy.Name, "north-bot")
	equal(t, "its creator, read back", env.Proposal(created.ID).CreatedBy, created.CreatedBy)
	equal(t, "the keys in its trace", env.Trace(created.ID).Keys, []client.KeyName{created.CreatedBy})
	equal(t, "a replay that names the tenant", idIn(env.Post(key, proposals, host.ProposalBody(sameKey, ofTenant("north"))), http.StatusOK), created.ID)

	for _, other := range []string{ofTenant("south"), ofTenant("North"), `"runtime_context":{"host_organization_slug":"south"}`} {
		if reply := env.Post(key, proposals, host.ProposalBody(sameKey, other)); strings.Contains(reply.Body, souths) {
			t.Errorf("the refusal names the other tenant's proposal: %s", reply.Body)
		} else {
			reply.WantProblem(http.StatusForbidden, "tenant_mismatch")
		}
		env.Post(key, tool, `{"input":{},`+other+`}`).WantProblem(http.StatusForbidden, "tenant_mismatch")
	}
	if profile := env.Get(key, "/api/bot-profiles/shop").Want(http.StatusOK).Body; strings.Contains(profile, host.URL) || strings.Contains(profile, "credential_id") {
		t.Errorf("the tenant sees the host's bindings: %s", profile)
	}
	env.Post(key, tool, `{"input":{}}`).Want(http.StatusOK)
	if calls := host.Requests(); len(calls) != 1 || !strings.Contains(string(calls[0].Body), `"host_organization_slug":"north"`) {
		t.Errorf("the host got %+v, want one call for north", calls)
	}
}

func TestATenantsListsAndFeedHoldOnlyItsOwn(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	story := func(fields ...string) string {
		id := host.Propose(append(fields, `"idempotency_key":"same"`)...)
		host.Report(id, "accepted", `"host_ref":"same"`).Want(http.StatusOK)
		host.Report(id, "rejected").Want(http.StatusOK)
		return id
	}
	others := []string{story(ofTenant("south")), story()}
	own := story(ofTenant("north"))
	(&follower{env: env, key: env.AdminKey}).until(own + " rejected")

	for _, request := range []govern.KeyRequest{
		{Role: govern.RoleAgent},
		{Role: govern.RoleAgent, Profile: "shop"},
		{Role: govern.RoleViewer},
		{Role: govern.RoleViewer, Host: "shop"},
		{Role: govern.RoleHost, Host: "shop"},
	} {
		request.HostTenant = "north"
		key := env.Key(request)
		for _, path := range []string{
			feed, feed + "?wait=1", "/api/discrepancies", proposals, proposals + "?status=rejected", proposals + "?kind=refund_order&host=shop",
			proposals + "?bot_profile_id=shop", proposals + "?host_ref=same", proposals + "?idempotency_key=same", proposals + "?host_tenant=north",
		} {
			body := env.Get(key, path).Want(http.StatusOK).Body
			if !strings.Contains(body, own) || strings.Contains(body, others[0]) || strings.Contains(body, others[1]) {
				t.Errorf("%+v reads %s as %s; want only %s", request, path, body, own)
			}
		}
		equal(t, "another tenant's list", env.Get(key, proposals+"?host_tenant=south").Want(http.StatusOK).Body, env.Get(key, proposals+"?host_tenant=nobody").Body)
		equal(t, "a page's end", pageIn[client.Proposal](env.Get(key, proposals+"?limit=1")).Next, nil)
	}
}
