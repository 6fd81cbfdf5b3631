package telemetry

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/google/uuid"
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

// Continue returns a context within the trace that a traceparent names. One that is not valid is ignored.
func Continue(ctx context.Context, traceParent string) context.Context {
	if traceParent == "" {
		return ctx
	}
	return propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{traceParentHeader: traceParent})
}

// ContinueRequest returns the request's context, within its caller's trace.
func ContinueRequest(r *http.Request) context.Context {
	return Continue(r.Context(), r.Header.Get(traceParentHeader))
}

// TraceParent names the context's span, or is empty if there is none.
func TraceParent(ctx context.Context) string {
	if !trace.SpanContextFromContext(ctx).IsValid() {
		return ""
	}
	carrier := propagation.MapCarrier{}
	propagation.TraceContext{}.Inject(ctx, carrier)
	return carrier[traceParentHeader]
}

// Propagate sets a request's traceparent. With no trace to continue it names an
// unsampled one made from the id, so that a host can still group its own spans.
func Propagate(ctx context.Context, header http.Header, id uuid.UUID) {
	traceParent := TraceParent(ctx)
	if traceParent == "" {
		traceParent = "00-" + trace.TraceID(id).String() + "-" + trace.SpanID(id[8:]).String() + "-00"
	}
	header.Set(traceParentHeader, traceParent)
}
