package httpapi_test

import (
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { pgtest.Main(m) }

const proposals = "/api/action-proposals"

// refusal is what a problem must say. An empty field is not checked.
type refusal struct {
	status      int
	code, field string
}

var (
	notFound         = refusal{status: http.StatusNotFound, code: "not_found"}
	forbidden        = refusal{status: http.StatusForbidden, code: "forbidden"}
	unauthenticated  = refusal{status: http.StatusUnauthorized, code: "unauthenticated"}
	writerNotAllowed = refusal{status: http.StatusForbidden, code: "writer_not_allowed"}
	invalidJSON      = refusal{status: http.StatusBadRequest, code: "invalid_json"}
	keyReused        = unprocessable("idempotency_key_reused", "idempotency_key")
)

func unprocessable(code, field string) refusal {
	return refusal{http.StatusUnprocessableEntity, code, field}
}

func invalid(field string) refusal { return unprocessable("invalid_request", field) }

func conflict(code string) refusal { return refusal{status: http.StatusConflict, code: code} }

// check lets the test go on, so that a table reports all of its failures.
func (want refusal) check(label string, reply governtest.Response) (problem governtest.Problem) {
	reply.T.Helper()
	_ = json.Unmarshal([]byte(reply.Body), &problem) // any other body has no code
	named := want.field == "" || problem.Field == want.field && strings.Contains(problem.Detail, want.field)
	if reply.Status != want.status || problem.Code != want.code || !named {
		reply.T.Errorf("%.120s: got %d %.300s, want %v", label, reply.Status, reply.Body, want)
	}
	return problem
}

func equal[T any](t *testing.T, label string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%.120s: got %.400v, want %.400v", label, got, want)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.200s is not in %.1000s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%.200s is in %.1000s", part, text)
		}
	}
}

func proposalIn(reply governtest.Response, status int) client.Proposal {
	reply.T.Helper()
	return governtest.Decode[client.Proposal](reply.Want(status))
}

func idIn(reply governtest.Response, status int) string {
	reply.T.Helper()
	return governtest.Decode[struct{ ID string }](reply.Want(status)).ID
}

// facts spells a proposal's facts as "status/writer", in order.
func facts(env *governtest.Env, id string) string {
	env.T.Helper()
	var words []string
	for _, fact := range env.Trace(id).Facts {
		words = append(words, string(fact.Status)+"/"+fact.Writer)
	}
	return strings.Join(words, " ")
}

type page[T any] struct {
	Data []T     `json:"data"`
	Next *string `json:"next_cursor"`
}

func pageIn[T any](reply governtest.Response) page[T] {
	reply.T.Helper()
	return governtest.Decode[page[T]](reply.Want(http.StatusOK))
}

// age moves a proposal's stored times back, as if the interval had passed.
func age(env *governtest.Env, id, interval string) {
	env.T.Helper()
	env.Exec(`WITH
		p AS (UPDATE proposals SET expires_at = expires_at - $2::interval WHERE id = $1),
		e AS (UPDATE events SET recorded_at = recorded_at - $2::interval WHERE proposal_id = $1),
		m AS (UPDATE permits SET redeemed_at = redeemed_at - $2::interval WHERE proposal_id = $1)
		UPDATE proposal_states SET due_at = due_at - $2::interval WHERE proposal_id = $1`, id, interval)
}

// advance does what a worker does twice a second.
func advance(env *governtest.Env) {
	env.T.Helper()
	_, err := env.App.Ledger.AdvanceDue(env.T.Context(), 100)
	env.Must(err)
}

// reimport replaces a host's registration over HTTP. Its capabilities are JSON members, in which KEY is the host's credential.
func reimport(env *governtest.Env, host *governtest.Host, profile, policy, capabilities string) {
	env.T.Helper()
	credential := idIn(env.Post(env.AdminKey, "/api/host-credentials", `{"host":"`+host.Name+`","api_key":"`+host.Key+`"}`), http.StatusCreated)
	reply := env.Post(env.AdminKey, "/api/host-runtime-registrations?host="+host.Name,
		`{"kind":"host_runtime_registration","host":"`+host.Name+`","bot_profile":{"id":"`+profile+`","proposal_policy":`+policy+`},
		"capabilities":{`+strings.NewReplacer("KEY", `"credential_id":"`+credential+`"`, "URL", host.URL).Replace(capabilities)+`}}`)
	if reply.Status != http.StatusCreated {
		reply.Want(http.StatusOK)
	}
}

const sink = `"action_proposal_sink":{"url":"URL/sink",KEY}`
