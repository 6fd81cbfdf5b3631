package httpapi_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/web/httpapi"
)

// sample is a request that would succeed, about a record of its own.
type sample struct {
	record string // names it, in the path's :id or in the body; for a list, it is in the reply
	body   string // in which RECORD stands for it
}

// access says who may use a route, and what a key of such a role gets for a record outside its reach.
type access struct {
	roles   string
	status  int
	outside refusal // zero for a list, which leaves the record out, and for what makes a record in the caller's own workspace
	sample  func() sample
}

func accessTable(env *governtest.Env, host *governtest.Host) map[string]access {
	const grantBody = `{"host":"RECORD","kinds":["refund_order"]}`
	fixed := func(record, body string) func() sample { return func() sample { return sample{record, body} } }
	proposal := func(body string) func() sample { return func() sample { return sample{host.Propose(), body} } }
	grant := func() sample {
		return sample{record: idIn(env.Post(env.AdminKey, "/api/authority-grants", strings.Replace(grantBody, "RECORD", "shop", 1)), http.StatusCreated)}
	}
	accepted := func() sample {
		grant()
		id := host.Propose()
		host.Report(id, "accepted").Want(http.StatusOK)
		return sample{record: id}
	}
	permit := func() sample {
		issued := env.Post(host.Key, proposals+"/"+accepted().record+"/permits", "").Want(http.StatusCreated)
		return sample{governtest.Decode[struct{ Credential string }](issued).Credential, `{"credential":"RECORD"}`}
	}
	discrepancy := func() sample { return sample{env.Trace(contradict(host)).Discrepancies[0].ID, `{"note":"seen"}`} }
	inFeed := func() sample {
		id := host.Propose()
		governtest.Eventually(env.T, "the feed", func() bool { return strings.Contains(env.Get(env.AdminKey, feed).Body, id) })
		return sample{record: id}
	}
	credential := func() sample {
		added := env.Post(env.AdminKey, "/api/host-credentials", `{"host":"new","api_key":"`+secret.NewToken("hk_")+`"}`)
		return sample{idIn(added, http.StatusCreated), `{"kind":"host_runtime_registration","host":"new","bot_profile":{"id":"new"},
			"capabilities":{"advisor":{"url":"` + host.URL + `","credential_id":"RECORD"}}}`}
	}
	key := func() sample {
		return sample{idIn(env.Post(env.AdminKey, keys, `{"role":"agent"}`), http.StatusCreated), `{"overlap":0}`}
	}
	refused := unprocessable("credential_refused", "")

	return map[string]access{
		"POST /api/action-proposals":               {"agent", 201, unprocessable("unknown_profile", ""), fixed("shop", host.ProposalBody(`"bot_profile_id":"RECORD"`))},
		"GET /api/action-proposals":                {"agent host viewer admin", 200, refusal{}, proposal("")},
		"GET /api/action-proposals/:id":            {"agent host viewer admin", 200, notFound, proposal("")},
		"GET /api/action-proposals/:id/trace":      {"agent host viewer admin", 200, notFound, proposal("")},
		"POST /api/action-proposals/:id/withdraw":  {"agent admin", 200, notFound, proposal("")},
		"POST /api/action-proposals/:id/redeliver": {"admin", 200, notFound, proposal("")},
		"POST /api/action-proposals/:id/lifecycle": {"host", 200, notFound, proposal(`{"action_proposal_lifecycle":{"status":"accepted","writer":"surface","idempotency_key":"k"}}`)},
		"POST /api/action-proposals/:id/receipts":  {"host", 201, notFound, proposal(`{"outcome":"failed","idempotency_key":"k"}`)},
		"POST /api/action-proposals/:id/permits":   {"host", 201, notFound, accepted},
		"POST /api/execution-permits/redeem":       {"host", 200, notFound, permit},
		"GET /api/lifecycle-events":                {"agent host viewer admin", 200, refusal{}, inFeed},
		"GET /api/discrepancies":                   {"agent host viewer admin", 200, refusal{}, discrepancy},
		"POST /api/discrepancies/:id/resolve":      {"admin", 200, notFound, discrepancy},
		"POST /api/authority-grants":               {"admin", 201, invalid("host"), fixed("shop", grantBody)},
		"GET /api/authority-grants":                {"viewer admin", 200, refusal{}, grant},
		"POST /api/authority-grants/:id/revoke":    {"admin", 200, notFound, grant},
		"GET /api/bot-profiles/:id":                {"agent viewer admin", 200, notFound, fixed("shop", "")},
		"POST /api/bot-profiles/:id/tools/:name":   {"agent", 200, notFound, fixed("shop", `{"input":{}}`)},
		"POST /api/host-credentials":               {"admin", 201, refused, fixed(host.Key, `{"host":"shop","api_key":"RECORD"}`)},
		"POST /api/host-runtime-registrations":     {"admin", 201, refused, credential},
		"POST /api/keys":                           {"admin", 201, invalid("host"), fixed("shop", `{"role":"viewer","host":"RECORD"}`)},
		"GET /api/keys":                            {"admin", 200, refusal{}, key},
		"POST /api/keys/:id/rotate":                {"admin", 200, notFound, key},
		"POST /api/keys/:id/revoke":                {"admin", 200, notFound, key},
	}
}

func TestEveryRouteAgainstEveryKey(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host, staging := env.Host("shop", nil), env.Workspace("staging")
	agent := func(in *governtest.Env, profile string) string {
		return in.Key(govern.KeyRequest{Role: govern.RoleAgent, Profile: profile, Tools: []string{"advisor"}})
	}
	reimport(env, host, "sibling", "null", sink)
	// Those who must be refused come first, while the record is as it was made.
	callers := []struct {
		name, role, key string
		reaches         bool
	}{
		{"another host", "host", env.Host("bank", nil).Key, false},
		{"another profile's agent", "agent", agent(env, "sibling"), false},
		{"another workspace's host", "host", staging.Host("store", nil).Key, false},
		{"another workspace's agent", "agent", agent(staging, ""), false},
		{"another workspace's admin", "admin", staging.AdminKey, false},
		{"another host's viewer", "viewer", env.Key(govern.KeyRequest{Role: govern.RoleViewer, Host: "bank"}), false},
		{"another profile's host key", "host", env.Key(govern.KeyRequest{Role: govern.RoleHost, Host: "shop", Profile: "sibling"}), false},
		{"another tenant's host key", "host", env.Key(govern.KeyRequest{Role: govern.RoleHost, Host: "shop", HostTenant: "north"}), false},
		{"a viewer", "viewer", env.Key(govern.KeyRequest{Role: govern.RoleViewer}), true},
		{"an agent", "agent", agent(env, "shop"), true},
		{"the host", "host", host.Key, true},
		{"an admin", "admin", env.AdminKey, true},
	}

	table := accessTable(env, host)
	equal(t, "rows, against routes", len(table), len(httpapi.Routes()))
	for _, route := range httpapi.Routes() {
		name := route.Method + " " + route.Path
		row, found := table[name]
		if !found {
			t.Errorf("%s has no row in accessTable", name)
			continue
		}
		s := row.sample()
		send := func(key, record string) governtest.Response {
			path := strings.NewReplacer(":id", record, ":name", "advisor").Replace(route.Path)
			return env.Do(route.Method, key, path, strings.ReplaceAll(s.body, "RECORD", record))
		}
		unauthenticated.check(name+" with no key", send("", s.record))
		unauthenticated.check(name+" with an unknown key", send("gov_admin_unknown", s.record))

		for _, caller := range callers {
			label, reply := name+" by "+caller.name, send(caller.key, s.record)
			switch {
			case !slices.Contains(strings.Fields(row.roles), caller.role):
				equal(t, label, reply.Status, http.StatusForbidden)
			case row.outside == refusal{}:
				equal(t, label+" lists the record", strings.Contains(reply.Want(row.status).Body, s.record), caller.reaches)
			case caller.reaches:
				equal(t, label+": "+reply.Body, reply.Status, row.status)
			case row.outside == notFound:
				notFound.check(label, reply)
				equal(t, label+", against a record that does not exist", reply.Body, send(caller.key, uuid.NewString()).Body)
			default:
				row.outside.check(label, reply)
			}
		}
	}
}

func TestOnlyABearerKeyAuthenticates(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	for _, header := range []string{env.AgentKey, "Basic " + env.AgentKey, "Bearer", "Bearer " + env.AgentKey + "x", "Bearer \xff"} {
		problem := unauthenticated.check(header, env.Do(http.MethodGet, "", proposals, "", "Authorization: "+header))
		lacks(t, problem.Detail, env.AgentKey)
	}
	env.Do(http.MethodGet, "", proposals, "", "Authorization: bearer  "+env.AgentKey).Want(http.StatusOK)
	lacks(t, env.Log(), env.AgentKey)
}

func TestRevocationReachesEveryAPIAndItsWaiters(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host, idle := env.Host("shop", nil), env.Host("idle", nil)
	id := host.Propose()
	revoke := func(token string) {
		key, err := env.App.Registry.Authenticate(t.Context(), token)
		env.Must(err)
		_, err = env.App.Registry.RevokeKey(t.Context(), env.Operator, key.ID)
		env.Must(err)
	}
	waiters := []waiter{startWaiter(t, env, env.AdminKey, proposals+"/"+id+"?wait=60"), startWaiter(t, env, idle.Key, feed+"?wait=60")}
	apis := []string{env.URL, env.StartAPI()}
	for _, api := range apis {
		env.Get(env.AdminKey, api+proposals).Want(http.StatusOK)
	}

	revoke(env.AdminKey)
	revoke(idle.Key)
	promised := time.Now().Add(2 * time.Second)
	for _, api := range apis {
		governtest.Eventually(t, "a 401", func() bool {
			sent, status := time.Now(), env.Get(env.AdminKey, api+proposals).Status
			if status != http.StatusUnauthorized && sent.After(promised) {
				t.Fatalf("got %d for a request sent over 2 s after the revocation", status)
			}
			return status == http.StatusUnauthorized
		})
	}

	host.Report(id, "accepted").Want(http.StatusOK)
	idle.Propose()
	for _, w := range waiters {
		unauthenticated.check("a wait that began before", w.answer())
	}
}
