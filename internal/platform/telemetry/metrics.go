// Package telemetry holds the metrics and the tracer. Every label has a small,
// fixed set of values.
package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/tonetify/govern/internal/govern"
)

// Metrics are what one process counts as it works.
type Metrics struct {
	Registry *prometheus.Registry

	Requests        *prometheus.CounterVec
	RequestDuration *prometheus.HistogramVec
	Attempts        *prometheus.CounterVec
	AttemptDuration prometheus.Observer
	DeliveryLatency prometheus.Observer
	FailedProbes    prometheus.Counter
	JobsReplaced    *prometheus.CounterVec
	Facts           *prometheus.CounterVec
	Receipts        *prometheus.CounterVec
	ToolCalls       *prometheus.CounterVec
}

// NewMetrics returns metrics in a registry of their own.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Namespace: "govern", Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Namespace: "govern", Name: name, Help: help, Buckets: buckets}, labels)
	}
	toAMinute := []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60}
	toThreeDays := []float64{.005, .01, .025, .05, .1, .25, 1, 5, 15, 60, 300, 1800, 3600, 6 * 3600, 24 * 3600, 72 * 3600}
	m := &Metrics{
		Registry:        registry,
		Requests:        counter("http_requests_total", "Requests answered.", "route", "code"),
		RequestDuration: histogram("http_request_duration_seconds", "Time to answer a request, with any ?wait=.", toAMinute, "route"),
		Attempts:        counter("attempts_total", "Delivery attempts, by outcome.", "outcome"),
		AttemptDuration: histogram("attempt_duration_seconds", "Time that a sink took.", toAMinute).WithLabelValues(),
		DeliveryLatency: histogram("delivery_latency_seconds", "Time from creation to first delivery.", toThreeDays).WithLabelValues(),
		FailedProbes:    counter("failed_probes_total", "Probes that found a host still down.").WithLabelValues(),
		JobsReplaced:    counter("jobs_replaced_total", "Deliveries given a new job, by reason.", "reason"),
		Facts:           counter("facts_total", "Facts recorded.", "status"),
		Receipts:        counter("receipts_total", "Receipts recorded.", "outcome"),
		ToolCalls:       counter("tool_calls_total", "Calls of hosts' tools.", "outcome"),
	}
	// A series that first appears at 1 shows no increase, so an alert would miss the first failed fact.
	for _, status := range govern.Statuses {
		m.Facts.WithLabelValues(string(status))
	}
	return m
}
