package app_test

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/telemetry"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

const (
	agentTrace  = "4bf92f3577b34da6a3ce929d0e0e4736"
	agentSpan   = "00f067aa0ba902b7"
	traceParent = "00-" + agentTrace + "-" + agentSpan + "-01"
)

// receiver is an OTLP/HTTP endpoint that keeps the spans of the agent's trace.
type receiver struct {
	mu    sync.Mutex
	spans []*otlp.Span
}

func (r *receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var export collector.ExportTraceServiceRequest
	if body, err := io.ReadAll(request.Body); err != nil || request.URL.Path != "/v1/traces" || proto.Unmarshal(body, &export) != nil {
		http.Error(w, "not an export", http.StatusBadRequest)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, resource := range export.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			r.spans = append(r.spans, scope.GetSpans()...)
		}
	}
	r.spans = slices.DeleteFunc(r.spans, func(s *otlp.Span) bool { return hex.EncodeToString(s.GetTraceId()) != agentTrace })
}

func (r *receiver) received() []*otlp.Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.SortedFunc(slices.Values(r.spans), func(a, b *otlp.Span) int { return int(a.GetStartTimeUnixNano() - b.GetStartTimeUnixNano()) })
}

// It is not parallel, since the exporter reads the process's own environment.
func TestOneTraceRunsFromTheCreateThroughEachAttemptToTheHost(t *testing.T) {
	spans := &receiver{}
	endpoint := httptest.NewServer(spans)
	t.Cleanup(endpoint.Close)
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", endpoint.URL+"/v1/traces")
	t.Setenv("OTEL_BSP_SCHEDULE_DELAY", "10")

	env := governtest.NewWithoutWorker(t)
	api, worker := env.Open(), env.Open()
	tracer, flush, err := telemetry.NewTracer(t.Context(), "govern", "test", os.Getenv)
	env.Must(err)
	defer func() { env.Must(flush(t.Context())) }()
	api.Tracer, worker.Tracer = tracer, tracer
	env.Go(worker.RunWorker)
	shop := env.Host("shop", governtest.Answering(http.StatusInternalServerError, http.StatusOK))
	env.Post(env.AgentKey, env.Serve(api)+"/api/action-proposals", shop.ProposalBody(), "traceparent: "+traceParent).Want(http.StatusCreated)
	governtest.Eventually(t, "three spans", func() bool { return len(spans.received()) == 3 })

	create, attempts := spans.received()[0], spans.received()[1:]
	if create.GetName() != "POST /api/action-proposals" || hex.EncodeToString(create.GetParentSpanId()) != agentSpan {
		t.Errorf("the first span is not the create, under the agent's: %v", create)
	}
	for i, attempt := range attempts {
		failed := attempt.GetStatus().GetCode() == otlp.Status_STATUS_CODE_ERROR
		if attempt.GetName() != "deliver" || !slices.Equal(attempt.GetParentSpanId(), create.GetSpanId()) || failed != (i == 0) {
			t.Errorf("attempt %d's span is %v", i+1, attempt)
		}
		want := "00-" + agentTrace + "-" + hex.EncodeToString(attempt.GetSpanId()) + "-01"
		if got := shop.Requests()[i].Header.Get("Traceparent"); got != want {
			t.Errorf("attempt %d gave the host the parent %s, want %s", i+1, got, want)
		}
	}
	for _, span := range spans.received() {
		if text := span.String(); strings.Contains(text, shop.Key) || strings.Contains(text, env.AgentKey) {
			t.Errorf("a span holds a key: %s", text)
		}
	}
}

func TestTracingIsOffUnlessAnEndpointIsNamed(t *testing.T) {
	t.Parallel()
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:4318"
	for _, settings := range [][]string{nil, {endpoint, "OTEL_SDK_DISABLED=true"}, {endpoint, "OTEL_TRACES_EXPORTER=none"}} {
		tracer, _, err := telemetry.NewTracer(t.Context(), "govern", "test", new(governtest.Env).Getenv(settings...))
		if err != nil {
			t.Fatal(err)
		}
		_, span := tracer.Start(telemetry.Continue(t.Context(), traceParent), "work")
		if span.IsRecording() {
			t.Fatalf("with %v, spans are recorded", settings)
		}
		span.End()
	}
}

func TestWithTracingOffTheHostGetsTheAgentsTraceAndNoOther(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	key := env.Key(govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{"advisor"}})
	const parent = "traceparent: " + traceParent
	for name, c := range map[string]struct{ sent, parent, state []string }{
		"nothing":       {},
		"parent":        {sent: []string{parent}, parent: []string{traceParent}},
		"both":          {[]string{parent, "tracestate: dd=s:1;o:a b,congo=t61"}, []string{traceParent}, []string{"dd=s:1;o:a b,congo=t61"}},
		"broken-state":  {sent: []string{parent, "tracestate: \xff"}, parent: []string{traceParent}},
		"broken-parent": {sent: []string{"traceparent: 00-1", "tracestate: a=1"}},
	} {
		host := env.Host(name, nil)
		env.Post(key, "/api/bot-profiles/"+name+"/tools/advisor", `{"input":{}}`, c.sent...).Want(http.StatusOK)
		created := env.Post(key, "/api/action-proposals", host.ProposalBody(), c.sent...).Want(http.StatusCreated)
		env.WaitForStatus(governtest.Decode[client.Proposal](created).ID, client.StatusDelivered)
		for _, got := range host.Requests() {
			if parent, state := got.Header["Traceparent"], got.Header["Tracestate"]; !slices.Equal(parent, c.parent) || !slices.Equal(state, c.state) {
				t.Errorf("%s: %s got %q and %q, want %q and %q", name, got.Path, parent, state, c.parent, c.state)
			}
		}
	}
}

func TestATraceStateOnSeveralLinesGoesOnAsOne(t *testing.T) {
	t.Parallel()
	request := &http.Request{Header: http.Header{"Traceparent": {traceParent}, "Tracestate": {"a=1", "b=2"}}}
	sent := http.Header{}
	telemetry.Propagate(telemetry.ContinueRequest(request), sent)
	if got := sent.Get("Tracestate"); got != "a=1,b=2" {
		t.Errorf("got %q", got)
	}
}
