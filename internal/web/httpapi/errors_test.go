package httpapi_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/web/httpapi"
)

// nested returns an object that is depth levels deep.
func nested(depth int) string {
	return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth)
}

func TestBrokenJSONIsRefusedWithItsPosition(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	for body, where := range map[string]string{
		``:                                       "line 1, column 1",
		`{"kind":"a"`:                            "line 1, column 12",
		`{"kind":"a"} {}`:                        "line 1, column 14",
		"{\n\"kind\":\"退款\",\n'a':1}":            "line 3, column 1",
		`{"kind":"a","kind":"b"}`:                `duplicate key "kind" at line 1, column 13`,
		`{"payload":{"a":[{"n":1,"\u006e":2}]}}`: `duplicate key "payload.a.0.n" at line 1, column 25`,
		`{"payload":{"s":"\ud83d"}}`:             "line 1, column 18",
		"{\"payload\":{\"s\":\"\xff\"}}":         "line 1, column 18",
		`{"unknown":1,"payload":NaN}`:            "line 1, column 24",
		`{"payload":` + nested(100) + `}`:        "deeper than 100",
		strings.Repeat("[", 100_000):             "line 1, column 101",
	} {
		contains(t, invalidJSON.check(body, env.Post(env.AgentKey, proposals, body)).Detail, where)
	}
}

func TestTheDeepestJSONCanBeReadBack(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	body := "\ufeff" + host.ProposalBody(`"payload":`+nested(99), `"metadata":`+nested(99))
	id := idIn(env.Post(env.AgentKey, proposals, body), http.StatusCreated)
	env.Post(env.AgentKey, proposals, body).Want(http.StatusOK)

	fact := `{"beside":` + nested(99) + `,"action_proposal_lifecycle":{"status":"accepted","writer":"surface","idempotency_key":"k","actor":` + nested(98) + `}}`
	for range 2 {
		contains(t, env.Post(host.Key, proposals+"/"+id+"/lifecycle", fact).Want(http.StatusOK).Body, `{"beside":`+nested(99)+`}`)
	}
	contains(t, env.Get(env.AgentKey, proposals+"/"+id+"/trace").Want(http.StatusOK).Body, `"payload":`+nested(99), `"actor":`+nested(98))

	env.Post(env.AdminKey, "/api/host-runtime-registrations",
		`{"kind":"host_runtime_registration","host":"deep","bot_profile":{"id":"deep"},"notes":`+nested(99)+`}`).Want(http.StatusCreated)
	contains(t, env.Get(env.AgentKey, "/api/bot-profiles/deep").Want(http.StatusOK).Body, `"notes":`+nested(99))
}

func TestNoRouteAnswersJunkWithAServerError(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	keys := map[govern.Role]string{govern.RoleAgent: env.AgentKey, govern.RoleHost: host.Key, govern.RoleAdmin: env.AdminKey}
	ids := []string{host.Propose(), "shop", "%00", "%ff%2F", strings.Repeat("x", 5000)}
	const nul = `"a\u0000"`
	bodies := []string{
		``, `null`, `[]`, `"a"`, `{}`, "\x00", `{"":1}`, `{"credential":` + nul + `}`, `{"host":` + nul + `,"api_key":` + nul + `}`,
		`{"host":"shop","kinds":[` + nul + `]}`, `{"host":"shop","kinds":["a"],"max_permits":1e30}`,
		`{"outcome":"failed","idempotency_key":"k","permit_id":` + nul + `}`, `{"input":1,"version":` + nul + `}`,
	}
	for _, route := range httpapi.Routes() {
		for i, body := range bodies {
			for j, id := range ids {
				if j > 0 && (i > 0 || !strings.Contains(route.Path, ":id")) || i > 0 && route.Method == http.MethodGet {
					continue
				}
				path := strings.NewReplacer(":id", id, ":name", "%00").Replace(route.Path)
				if reply := env.Do(route.Method, keys[route.Right.Roles()[0]], path, body); reply.Status >= 500 {
					t.Errorf("%s %.80s with %q: %d", route.Method, path, body, reply.Status)
				}
			}
		}
	}
}

func TestUnknownPathsAndMethodsAreProblemsThatPointToTheDocument(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	contains(t, env.Get(env.AgentKey, "/api/proposals").WantProblem(http.StatusNotFound, "not_found").Detail, "/openapi.json")
	reply := env.Do(http.MethodDelete, env.AgentKey, proposals, "")
	reply.WantProblem(http.StatusMethodNotAllowed, "method_not_allowed")
	contains(t, reply.Header.Get("Allow"), "GET", "POST")

	for _, path := range []string{"/openapi.json", "/registration.schema.json", "/healthz", "/readyz"} {
		env.Get("", path).Want(http.StatusOK)
	}
}

func TestProbesAnswerHEAD(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	for _, path := range []string{"/healthz", "/readyz"} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodHead, env.URL+path, nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != http.StatusOK {
			t.Errorf("HEAD %s is %d", path, response.StatusCode)
		}
	}
}

func TestAFaultIsLoggedAndNotShown(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	env.Exec(`ALTER TABLE discrepancies RENAME TO mislaid`)
	lacks(t, env.Get(env.AdminKey, "/api/discrepancies").WantProblem(http.StatusInternalServerError, "internal_error").Detail, "discrepancies")
	contains(t, env.Log(), "does not exist")
}

// partial is a POST whose body the test sends by hand.
type partial struct {
	net.Conn
	env     *governtest.Env
	replies *bufio.Reader
}

func startPost(env *governtest.Env, url, key, path, framing string) partial {
	env.T.Helper()
	conn, err := new(net.Dialer).DialContext(env.T.Context(), "tcp", strings.TrimPrefix(url, "http://"))
	env.Must(err)
	env.T.Cleanup(func() { _ = conn.Close() })
	env.Must(conn.SetDeadline(time.Now().Add(governtest.Patience)))
	fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: govern\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n", path, key, framing)
	return partial{conn, env, bufio.NewReader(conn)}
}

func (p partial) reply() governtest.Response {
	p.env.T.Helper()
	response, err := http.ReadResponse(p.replies, nil)
	p.env.Must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.env.Must(err)
	return governtest.Response{T: p.env.T, Status: response.StatusCode, Header: response.Header, Body: string(body)}
}

const registrations = "/api/host-runtime-registrations"

func TestBodyLimits(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	host := env.Host("shop", nil)
	tooLarge := refusal{status: http.StatusRequestEntityTooLarge, code: "body_too_large"}
	padded := func(body string, size int) string { return body + strings.Repeat(" ", size-len(body)) }

	large := `"payload":{"text":"` + strings.Repeat("x", 100_000) + `"}`
	id := idIn(env.Post(env.AgentKey, proposals, padded(host.ProposalBody(large), govern.MaxBodyBytes)), http.StatusCreated)
	contains(t, host.Report(id, "accepted").Body, large)
	over := padded(host.ProposalBody(), govern.MaxBodyBytes+1)
	tooLarge.check("one byte over", env.Post(env.AgentKey, proposals, over))

	for body, want := range map[string]int{over: http.StatusRequestEntityTooLarge, host.ProposalBody(): http.StatusCreated} {
		chunked := startPost(env, env.URL, env.AgentKey, proposals, "Transfer-Encoding: chunked")
		fmt.Fprintf(chunked, "%x\r\n%s\r\n0\r\n\r\n", len(body), body)
		chunked.reply().Want(want)
	}

	const registration = `{"kind":"host_runtime_registration","host":"large","bot_profile":{"id":"large"}}`
	env.Post(env.AdminKey, registrations, padded(registration, govern.MaxBodyBytes+1)).Want(http.StatusCreated)
	tooLarge.check("a registration that has only stated its size",
		startPost(env, env.URL, env.AdminKey, registrations, fmt.Sprint("Content-Length: ", govern.MaxRegistrationBytes+1)).reply())
}

func TestClientThatReadsOnlyAfterSendingGetsItsRefusal(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	body := make([]byte, govern.MaxRegistrationBytes+1)
	post := startPost(env, env.URL, env.AdminKey, registrations, fmt.Sprint("Content-Length: ", len(body)))
	if _, err := post.Write(body); err != nil {
		t.Fatalf("sending the body: %v", err)
	}
	post.reply().WantProblem(http.StatusRequestEntityTooLarge, "body_too_large")
}

func TestSlowBodyTimesOutAndASlowReplyDoesNot(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	id, a := env.Host("shop", nil).Propose(), env.App
	server := httptest.NewUnstartedServer(httpapi.New(httpapi.Services{
		Registry: a.Registry, Proposals: a.Proposals, Log: a.Log, Metrics: a.Metrics, Tracer: a.Tracer,
	}))
	const readTimeout = 200 * time.Millisecond
	server.Config.ReadTimeout, server.Config.ReadHeaderTimeout = readTimeout, governtest.Patience
	server.Start()
	t.Cleanup(server.Close)

	slow := startPost(env, server.URL, env.AgentKey, proposals, "Content-Length: 100")
	fmt.Fprint(slow, `{"kind":`)
	slow.reply().WantProblem(http.StatusRequestTimeout, "request_timeout")

	started := time.Now()
	env.Get(env.AgentKey, server.URL+proposals+"/"+id+"?wait=0.4").Want(http.StatusOK)
	if took := time.Since(started); took < 2*readTimeout {
		t.Errorf("the wait was cut short after %v", took)
	}
}
