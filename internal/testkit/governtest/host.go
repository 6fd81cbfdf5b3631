package governtest

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/testkit/openapitest"
	"github.com/tonetify/govern/internal/usecase/registry"
)

// Host is a registered host with one profile of the same name. Its sink is at
// URL + "/sink", and its tool "advisor", version 1, at URL + "/advisor".
type Host struct {
	Name, Key, URL string

	env      *Env
	mu       sync.Mutex
	handler  http.HandlerFunc
	requests []Request
}

// webhooks names what the OpenAPI document says that each of a host's paths receives.
var webhooks = map[string]string{"/sink": "delivery", "/advisor": "toolCall"}

// Request is one that a host received.
type Request struct {
	At         time.Time
	Path       string
	Header     http.Header
	Body       []byte
	ProposalID string
}

// Host registers a host. A nil handler answers 200 with the host_ref "ref-" and
// the proposal's id. The policy, if given, is the JSON of a proposal_policy.
func (e *Env) Host(name string, handler http.HandlerFunc, policy ...string) *Host {
	e.T.Helper()
	h := &Host{Name: name, Key: secret.NewToken("hk_"), env: e, handler: handler}
	server := httptest.NewServer(h)
	e.T.Cleanup(func() {
		server.CloseClientConnections() // ends the context of any handler that hangs
		server.Close()
	})
	h.URL = server.URL
	_, err := e.App.Registry.Import(e.T.Context(), e.Operator, []byte(h.Registration(append(policy, "null")[0])),
		registry.ImportOptions{Env: map[string]string{"HOST_KEY": h.Key}})
	e.Must(err)
	return h
}

// Registration returns the host's envelope, whose api_key_env is HOST_KEY.
func (h *Host) Registration(policy string) string {
	return fmt.Sprintf(`{"kind":"host_runtime_registration","host":%q,"bot_profile":{"id":%[1]q,"proposal_policy":%[2]s},
		"capabilities":{"action_proposal_sink":{"url":"%[3]s/sink","api_key_env":"HOST_KEY"},
		"advisor":{"url":"%[3]s/advisor","version":"1","api_key_env":"HOST_KEY"}}}`, h.Name, policy, h.URL)
}

// Answer changes how the host answers from now on.
func (h *Host) Answer(handler http.HandlerFunc) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.handler = handler
}

// Requests returns what the host has received, in order.
func (h *Host) Requests() []Request {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.requests)
}

func (h *Host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if webhook := webhooks[r.URL.Path]; webhook != "" && err == nil {
		h.env.checkDrift("the "+webhook, openapitest.Published().CheckWebhook(webhook, r.Header, body))
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	id := r.Header.Get("Webhook-Id")
	h.mu.Lock()
	h.requests = append(h.requests, Request{time.Now(), r.URL.Path, r.Header, body, id})
	handler := h.handler
	h.mu.Unlock()
	if handler != nil {
		handler(w, r)
		return
	}
	fmt.Fprintf(w, `{"host_ref":"ref-%s"}`, id)
}

// Answering returns a handler that gives each status in turn, and the last from then on.
func Answering(statuses ...int) http.HandlerFunc {
	var mu sync.Mutex
	return func(w http.ResponseWriter, _ *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if w.WriteHeader(statuses[0]); len(statuses) > 1 {
			statuses = statuses[1:]
		}
	}
}

// ProposalBody returns a valid create with a key of its own. Fields, such as
// `"expires_in":1`, are added to it or replace its own, as written.
func (h *Host) ProposalBody(fields ...string) string {
	var body strictjson.Object
	for _, field := range append([]string{
		fmt.Sprintf(`"bot_profile_id":%q,"kind":"refund_order","idempotency_key":%q,"display":{"title":"Refund an order"}`, h.Name, rand.Text()),
	}, fields...) {
		var members strictjson.Object
		if err := strictjson.Unmarshal([]byte("{"+field+"}"), &members); err != nil {
			h.env.T.Errorf("field %.100s: %v", field, err)
		}
		for _, member := range members {
			body.Set(member.Name, member.Value)
		}
	}
	return string(body.JSON())
}

// Propose creates a proposal for the host, with the fields of ProposalBody, and returns its id.
func (h *Host) Propose(fields ...string) string {
	h.env.T.Helper()
	reply := h.env.Post(h.env.AgentKey, "/api/action-proposals", h.ProposalBody(fields...))
	return Decode[struct{ ID string }](reply.Want(http.StatusCreated)).ID
}

// Report sends a fact under its usual writer and a key of its own. Fields are added to it.
func (h *Host) Report(id, status string, fields ...string) Response {
	h.env.T.Helper()
	writer := "host"
	if status == "accepted" || status == "rejected" {
		writer = "surface"
	}
	fact := append([]string{fmt.Sprintf(`"status":%q,"writer":%q,"idempotency_key":%q`, status, writer, rand.Text())}, fields...)
	return h.env.Post(h.Key, "/api/action-proposals/"+id+"/lifecycle", `{"action_proposal_lifecycle":{`+strings.Join(fact, ",")+`}}`)
}
