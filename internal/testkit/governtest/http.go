package governtest

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/testkit/openapitest"
)

var transport = &http.Transport{MaxIdleConnsPerHost: 64}

// Response is a whole reply. Its Status is zero if the request failed, which also fails the test.
type Response struct {
	T      testing.TB
	Status int
	Header http.Header
	Body   string
}

// Get asks the first API, or the URL if path is one.
func (e *Env) Get(key, path string) Response {
	e.T.Helper()
	return e.Do(http.MethodGet, key, path, "")
}

// Post sends a body to the first API, or to the URL if path is one. Headers are "Name: value".
func (e *Env) Post(key, path, body string, headers ...string) Response {
	e.T.Helper()
	return e.Do(http.MethodPost, key, path, body, headers...)
}

// Do makes one request, and fails the test if the exchange departs from the
// OpenAPI document. It is safe to call from any goroutine.
func (e *Env) Do(method, key, path, body string, headers ...string) Response {
	e.T.Helper()
	if strings.HasPrefix(path, "/") {
		path = e.URL + path
	}
	reply, err := e.roundTrip(method, key, path, body, headers)
	if err != nil {
		e.T.Errorf("%s %s: %v", method, path, err)
	}
	reply.T = e.T
	return reply
}

func (e *Env) roundTrip(method, key, url, body string, headers []string) (Response, error) {
	request, err := http.NewRequestWithContext(e.T.Context(), method, url, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	if err == nil {
		e.checkDrift(method+" "+request.URL.Path, openapitest.Published().CheckExchange(request, []byte(body), response, reply))
	}
	return Response{Status: response.StatusCode, Header: response.Header, Body: string(reply)}, err
}

func (e *Env) checkDrift(what string, drift error) {
	if drift != nil {
		e.T.Errorf("%s departs from internal/web/openapi/openapi.yaml: %.1000v", what, drift)
	}
}

// Want ends the test unless the reply has this status.
func (r Response) Want(status int) Response {
	r.T.Helper()
	if r.Status != status {
		r.T.Fatalf("got %d, want %d: %.600s", r.Status, status, r.Body)
	}
	return r
}

// WantProblem ends the test unless the reply is a problem with this status and code.
func (r Response) WantProblem(status int, code string) Problem {
	r.T.Helper()
	problem := Decode[Problem](r.Want(status))
	if problem.Code != code || r.Header.Get("Content-Type") != "application/problem+json" {
		r.T.Fatalf("got %s %.600s, want the problem %s", r.Header.Get("Content-Type"), r.Body, code)
	}
	return problem
}

// Problem is an error reply.
type Problem struct {
	Code       string `json:"code"`
	Detail     string `json:"detail"`
	Field      string `json:"field"`
	ProposalID string `json:"proposal_id"`
}

// Decode parses a reply's body, or ends the test.
func Decode[T any](r Response) (value T) {
	r.T.Helper()
	if err := json.Unmarshal([]byte(r.Body), &value); err != nil {
		r.T.Fatalf("decode %.600s: %v", r.Body, err)
	}
	return value
}
