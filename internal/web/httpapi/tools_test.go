package httpapi_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

const advisor = "/api/bot-profiles/shop/tools/advisor"

func toolKey(env *governtest.Env) string {
	return env.Key(govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{"advisor", "unbound"}})
}

func saying(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

// toolCalls returns the recorded calls, newest first.
func toolCalls(env *governtest.Env) []govern.ToolCall {
	env.T.Helper()
	calls, err := env.App.Tools.Calls(env.T.Context(), env.Operator, govern.Paging{})
	env.Must(err)
	return calls.Data
}

func TestToolCallIsPassedOnAsWrittenAndRecorded(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	const value = `{"z":9007199254740993,"a":1.10,"s":"\u0000\u00e9"}`
	host := env.Host("shop", saying(value+"\n"))

	reply := env.Post(toolKey(env), advisor, `{"input":`+value+`,"version":1,"runtime_context":{"host_organization_slug":"t"}}`).Want(http.StatusOK)

	call, sent := toolCalls(env)[0], host.Requests()[0]
	equal(t, "the reply", reply.Body, `{"invocation_id":"`+call.ID.String()+`","version":"1","output":`+value+`}`)
	equal(t, "the request", string(sent.Body), `{"contract_version":"v1","invocation_id":"`+call.ID.String()+`","tool":"advisor","version":"1",`+
		`"runtime_context":{"organization_slug":"default","host_context":{"organization_slug":"t"},"host_organization_slug":"t"},"input":`+value+`}`)
	equal(t, "the key", sent.Header.Get("Authorization"), "Bearer "+host.Key)
	equal(t, "the record", fmt.Sprintln(call.Host, call.Profile, call.Tool, call.Version, call.Outcome, call.StatusCode), "shop shop advisor 1 succeeded 200\n")
}

func TestRefusedToolCallReachesNoHost(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host, key := env.Host("shop", nil), toolKey(env)
	const sound = `{"input":{}}`

	forbidden.check("a key that names no tool", env.Post(env.AgentKey, advisor, sound))
	forbidden.check("the sink", env.Post(key, "/api/bot-profiles/shop/tools/action_proposal_sink", sound))
	notFound.check("a tool with no binding", env.Post(key, "/api/bot-profiles/shop/tools/unbound", sound))
	for body, want := range map[string]refusal{
		`{}`:                         invalid("input"),
		`{"input":{},"edition":"1"}`: invalid("edition"),
		`{"input":{},"version":""}`:  invalid("version"),
		`{"input":{},"version":"2"}`: conflict("tool_version_mismatch"),
		`{"input":{"a":1,"a":2}}`:    invalidJSON,

		`{"input":{},"runtime_context":{"organization_slug":"other"}}`: {status: http.StatusForbidden, code: "workspace_mismatch"},
	} {
		want.check(body, env.Post(key, advisor, body))
	}
	equal(t, "requests and records", len(host.Requests())+len(toolCalls(env)), 0)

	closed := env.StartAPI("GOVERN_ALLOW_NETWORKS=")
	contains(t, env.Post(key, closed+advisor, sound).WantProblem(http.StatusBadGateway, "tool_failed").Detail, "GOVERN_ALLOW_NETWORKS")
	equal(t, "requests", len(host.Requests()), 0)
}

func TestToolFollowsANewRegistrationAtOnce(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host, key, api := env.Host("shop", nil), toolKey(env), env.StartAPI()
	call := func(version string) governtest.Response {
		return env.Post(key, api+advisor, `{"input":{},"version":`+version+`}`)
	}
	call(`"1"`).Want(http.StatusOK)

	reimport(env, host, "shop", "null", `"advisor":{"url":"URL/advisor",KEY}`)
	conflict("tool_version_mismatch").check("the old version", call(`"1"`))
	contains(t, call(`null`).Want(http.StatusOK).Body, `"version":null`)

	reimport(env, host, "shop", "null", ``)
	notFound.check("a removed tool", call(`null`))
}

func TestFailedToolCallIsRecordedNotRetriedAndNotQuoted(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host, key, ownKey := env.Host("shop", nil), toolKey(env), secret.NewToken("tool_")
	credential := idIn(env.Post(env.AdminKey, "/api/host-credentials", `{"host":"shop","api_key":"`+ownKey+`"}`), http.StatusCreated)
	reimport(env, host, "shop", "null", sink+`,"advisor":{"url":"URL/advisor","credential_id":"`+credential+`"}`)

	for name, handler := range map[string]http.HandlerFunc{
		"an error": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `"private"`, http.StatusServiceUnavailable)
		},
		"a redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, "/private", http.StatusTemporaryRedirect)
		},
		"a broken line":   func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"HTML":            saying(`<p>private`),
		"a duplicate key": saying(`{"private":1,"private":2}`),
		"too much":        saying(`"private"` + strings.Repeat(" ", govern.MaxBodyBytes)),
		"its key":         saying(`{"private":"Bearer ` + ownKey + `"}`),
		"its key escaped": saying(`{"private":"\u0074` + ownKey[1:] + `"}`),
		"the sink's key":  saying(`{"private":"` + host.Key + `"}`),
	} {
		host.Answer(handler)
		before := len(host.Requests())
		reply := env.Post(key, advisor, `{"input":{}}`)
		problem, call := refusal{status: http.StatusBadGateway, code: "tool_failed"}.check(name, reply), toolCalls(env)[0]
		contains(t, problem.Detail, call.ID.String())
		lacks(t, reply.Body+call.Error, "private")
		equal(t, name+": the outcome", call.Outcome, govern.ToolFailed)
		equal(t, name+": requests", len(host.Requests()), before+1)
	}
	lacks(t, env.Log(), ownKey, host.Key)
}

func TestToolThatHangsTimesOut(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t, "GOVERN_DELIVERY_TIMEOUT=200ms")
	env.Host("shop", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })

	env.Post(toolKey(env), advisor, `{"input":{}}`).WantProblem(http.StatusGatewayTimeout, "tool_timeout")
	if call := toolCalls(env)[0]; call.Outcome != govern.ToolTimedOut || call.DurationMS < 200 {
		t.Errorf("recorded %s after %d ms, want a timeout after 200", call.Outcome, call.DurationMS)
	}
}

func TestSlowToolFillsOnlyItsOwnHostsSlotsAndHoldsNoConnection(t *testing.T) {
	t.Parallel()
	const slots = 20 // more than the pools have connections
	env := governtest.NewWithoutWorker(t, fmt.Sprint("GOVERN_SINK_CONCURRENCY=", slots), "GOVERN_DELIVERY_TIMEOUT=1m")
	release, replies, key := make(chan struct{}), make(chan governtest.Response, slots), toolKey(env)
	host := env.Host("shop", func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-release:
			fmt.Fprint(w, "{}")
		case <-r.Context().Done():
		}
	})
	env.Host("bank", nil)
	fill := func(key string, upTo int) {
		for range upTo - len(host.Requests()) {
			go func() { replies <- env.Post(key, advisor, `{"input":{}}`) }()
		}
		governtest.Eventually(t, "the slots to fill", func() bool { return len(host.Requests()) == upTo })
		env.Post(key, advisor, `{"input":{}}`).WantProblem(http.StatusServiceUnavailable, "overloaded")
	}
	fill(key, slots*9/10)
	fill(toolKey(env), slots)

	equal(t, "connections held", env.App.DB.Hot.Pgx.Stat().AcquiredConns()+env.App.DB.Pgx.Stat().AcquiredConns(), 0)
	equal(t, "a call under way", toolCalls(env)[0].Outcome, govern.ToolUnfinished)
	env.Post(key, "/api/bot-profiles/bank/tools/advisor", `{"input":{}}`).Want(http.StatusOK)
	host.Propose()

	close(release)
	for range slots {
		(<-replies).Want(http.StatusOK)
	}
	env.Post(key, advisor, `{"input":{}}`).Want(http.StatusOK)
}
