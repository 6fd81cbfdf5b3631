package telemetry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
)

const (
	tracerName        = "github.com/tonetify/govern"
	traceParentHeader = "traceparent"
	traceStateHeader  = "tracestate"
)

// NewTracer exports spans by OTLP over HTTP if the standard OTEL_ settings name
// an endpoint. Otherwise it records nothing, and only passes a caller's trace on.
func NewTracer(ctx context.Context, service, version string, getenv func(string) string) (_ trace.Tracer, stop func(context.Context) error, _ error) {
	endpoint := cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"), getenv("OTEL_EXPORTER_OTLP_ENDPOINT"))
	exporting := getenv("OTEL_TRACES_EXPORTER")
	if endpoint == "" && exporting != "otlp" || exporting == "none" || strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") {
		return noop.Tracer{}, func(context.Context) error { return nil }, nil
	}
	if protocol := cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_PROTOCOL"), getenv("OTEL_EXPORTER_OTLP_PROTOCOL")); protocol == "grpc" {
		return nil, nil, errors.New("OTEL_EXPORTER_OTLP_PROTOCOL: must be http/protobuf, which collectors serve on port 4318")
	}
	exporter, err := otlptracehttp.New(ctx)
	if err != nil {
		return nil, nil, err
	}
	identity, err := resource.New(ctx,
		resource.WithAttributes(attribute.String("service.name", service), attribute.String("service.version", version)),
		resource.WithFromEnv())
	if err != nil {
		return nil, nil, err
	}
	provider := sdk.NewTracerProvider(sdk.WithBatcher(exporter), sdk.WithResource(identity))
	return provider.Tracer(tracerName), provider.Shutdown, nil
}

// Continue returns a context within a trace that TraceParent gave. One that is not valid is ignored.
func Continue(ctx context.Context, stored string) context.Context {
	parent, state, _ := strings.Cut(stored, " ")
	return within(ctx, parent, state)
}

// ContinueRequest returns the request's context, within its caller's trace.
func ContinueRequest(r *http.Request) context.Context {
	// A tracestate may come on several lines, and the library would read only the first.
	return within(r.Context(), r.Header.Get(traceParentHeader), strings.Join(r.Header.Values(traceStateHeader), ","))
}

func within(ctx context.Context, parent, state string) context.Context {
	if parent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceParentHeader: parent, traceStateHeader: state})
}

// TraceParent names the context's span for storage: its traceparent, and then
// a space and its tracestate if it has one. It is empty if there is no span.
func TraceParent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return strings.TrimSuffix(carrier[traceParentHeader]+" "+carrier[traceStateHeader], " ")
}

// Propagate sets a request's traceparent and tracestate. With no trace to
// continue it sets neither, so that the host decides for itself what to sample.
func Propagate(ctx context.Context, header http.Header) {
	propagation.TraceContext{}.Inject(ctx, propagation.HeaderCarrier(header))
}
