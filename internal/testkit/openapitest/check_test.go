package openapitest_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/testkit/openapitest"
)

// exchange is a request and its reply as text, so that a case can plant a drift by replacing part of it.
type exchange string

const (
	addCredential exchange = `POST|/api/host-credentials|{"host":"shop","api_key":"0123456789abcdef"}|201|application/json|` +
		`{"id":"01a2b7c0-11aa-7c02-8d15-3be07f4a9c10","host":"shop"}`
	notFound exchange = `GET|/api/bot-profiles/a%2Fb||404|application/problem+json|` +
		`{"type":"about:blank","title":"Not Found","status":404,"code":"not_found","detail":"no such profile"}`
)

func (e exchange) check(t *testing.T) error {
	t.Helper()
	part := strings.Split(string(e), "|")
	statuses := map[string]int{"201": 201, "202": 202, "401": 401, "404": 404}
	response := &http.Response{StatusCode: statuses[part[3]], Header: http.Header{"Content-Type": {part[4]}}}
	request := httptest.NewRequestWithContext(t.Context(), part[0], part[1], nil)
	return openapitest.Published().CheckExchange(request, []byte(part[2]), response, []byte(part[5]))
}

func TestCheckCatchesAPlantedDrift(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		sound exchange
		drift []string // old, new, …
		want  string
	}{
		{addCredential, []string{`"shop"}`, `"shop","secret":1}`}, "'secret' not allowed"},
		{addCredential, []string{`,"host":"shop"}`, `}`}, "missing property 'host'"},
		{addCredential, []string{`01a2b7c0-`, ``}, "uuid"},
		{addCredential, []string{`|201|`, `|202|`}, "status 202"},
		{addCredential, []string{`application/json`, `text/plain`}, "content type"},
		{addCredential, []string{`"api_key"`, `"key"`}, "the request was accepted"},
		{addCredential, []string{`credentials|`, `credentials?force=1|`}, "parameter force"},
		{addCredential, []string{`POST`, `PUT`}, "status 201"},
		{notFound, []string{`"not_found"`, `"gone"`}, "/code"},
		{notFound, []string{`404`, `401`, `not_found`, `unauthenticated`}, "WWW-Authenticate is missing"},
	} {
		if err := c.sound.check(t); err != nil {
			t.Fatalf("with no drift: %v", err)
		}
		drifted := exchange(strings.NewReplacer(c.drift...).Replace(string(c.sound)))
		if err := drifted.check(t); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.drift, err, c.want)
		}
	}
}

func TestCheckCatchesADriftInWhatAHostGets(t *testing.T) {
	t.Parallel()
	const call = `{"contract_version":"v1","invocation_id":"01a2b7c3-90f2-7b61-a4d8-0c5e21f7b3aa","tool":"advisor","version":null,
		"runtime_context":{"organization_slug":"default","host_context":{},"host_organization_slug":null},"input":{}}`
	check := openapitest.Published().CheckWebhook
	header := http.Header{"Content-Type": {"application/json"}, "Traceparent": {"00-1-1-00"}}
	if err := check("toolCall", header, []byte(call)); err != nil {
		t.Fatalf("with no drift: %v", err)
	}
	if check("toolCall", header, []byte(strings.Replace(call, `"host_context"`, `"context"`, 1))) == nil {
		t.Error("a renamed field passed")
	}
	if err := check("delivery", header, []byte(call)); err == nil || !strings.Contains(err.Error(), "webhook-id is missing") {
		t.Errorf("with a header missing: %v", err)
	}
}
