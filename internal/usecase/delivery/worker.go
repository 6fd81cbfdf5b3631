// Package delivery is the worker: it makes attempts, holds and probes what
// fails, keeps deadlines, and finds deliveries that have lost their job.
package delivery

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/trace"
	"golang.org/x/sync/semaphore"

	"github.com/tonetify/govern/internal/platform/batch"
	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/platform/hostcall"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/queue"
	"github.com/tonetify/govern/internal/platform/telemetry"
	"github.com/tonetify/govern/internal/usecase/ledger"
	"github.com/tonetify/govern/internal/usecase/registry"
)

const (
	// The concurrency limit counts only POSTs. This many more jobs may run for each host, to load and record meanwhile.
	spareSlots = 192

	// jobOverhead is what a job may take beside its POST.
	jobOverhead = 15 * time.Second

	tick        = 500 * time.Millisecond
	taskTimeout = 15 * time.Second

	// Background tasks start this far apart. Together they would take every open
	// connection, and deliveries would wait for a new one.
	taskSpacing = 60 * time.Millisecond
)

// Parts are what a worker is made of.
type Parts struct {
	Config   config.Config
	DB       *postgres.DB
	Ledger   *ledger.Ledger
	Queue    *queue.Queue
	Registry *registry.Registry
	Client   *hostcall.Client
	Log      *slog.Logger
	Metrics  *telemetry.Metrics
	Tracer   trace.Tracer
}

// Worker delivers proposals. Any number can run, sharing only the database.
type Worker struct {
	Parts
	runner   *queue.Runner
	gates    gates
	memory   *semaphore.Weighted // for large bodies
	expected atomic.Pointer[earlyRead]
	stopping context.Context

	sweepAt              postgres.SweepCursor
	sweptAt, steadySince time.Time // when the last sweep that worked began, and the first of its unbroken run

	holds       batch.Batcher[postgres.JobRef, bool]
	probeChecks batch.Batcher[queue.Job, bool]

	resuming      sync.WaitGroup
	resumingHosts sync.Map // by id
	resumeSlots   *semaphore.Weighted
}

// Run works until ctx ends, and then until the attempts in flight are recorded.
func Run(ctx context.Context, parts Parts) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	w := &Worker{Parts: parts, stopping: ctx, memory: semaphore.NewWeighted(workerBytes), resumeSlots: semaphore.NewWeighted(hostsAtOnce)}
	w.holds.Run, w.probeChecks.Run = parts.DB.Hot.HoldDeliveries, w.areProbes
	w.gates.concurrency = parts.Config.SinkConcurrency
	machine, _ := os.Hostname() // only a label
	var err error
	w.runner, err = parts.Queue.NewRunner(parts.DB, parts.Log, queue.Options{
		Name:       fmt.Sprintf("%s/%d", machine, os.Getpid()),
		Slots:      parts.Config.SinkConcurrency + spareSlots,
		JobTimeout: w.jobTimeout(),
		Work:       w.attempt,
		Expect:     w.expect,
	})
	if err != nil {
		return err
	}
	// Before the first job, so that a restart does not hammer a host that is known to be down.
	w.runTask(ctx, "share outages", w.shareOutages)

	var tasks sync.WaitGroup
	for i, c := range []struct {
		name  string
		every time.Duration
		do    func(context.Context) error
	}{
		{"keep deadlines", tick, w.keepDeadlines},
		{"share outages", tick, w.shareOutages},
		{"review hosts", tick, w.reviewHosts},
		{"rescue jobs", tick, w.rescueOrphans},
		{"sweep", sweepInterval, w.sweep},
		{"refresh statistics", time.Second, w.DB.RefreshStatistics},
		{"report activity", time.Second, w.reportActivity},
	} {
		tasks.Go(func() { w.repeat(ctx, c.name, time.Duration(i+1)*taskSpacing, c.every, c.do) })
	}
	err = w.runner.Run(ctx)
	stop()
	tasks.Wait()
	w.resuming.Wait()

	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	w.runTask(last, "share outages", w.shareOutages)
	w.runTask(last, "report activity", w.reportActivity)
	return err
}

func (w *Worker) jobTimeout() time.Duration { return w.Config.DeliveryTimeout + jobOverhead }

func (w *Worker) repeat(ctx context.Context, name string, offset, every time.Duration, do func(context.Context) error) {
	select {
	case <-ctx.Done():
		return
	case <-time.After(offset):
	}
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			w.runTask(ctx, name, do)
		}
	}
}

// runTask runs a task that is safe to cut short, since its next run takes up what is left.
func (w *Worker) runTask(ctx context.Context, name string, do func(context.Context) error) {
	bounded, cancel := context.WithTimeout(ctx, taskTimeout)
	defer cancel()
	if err := do(bounded); err != nil && !errors.Is(ctx.Err(), context.Canceled) {
		w.Log.WarnContext(ctx, "could not "+name, "error", err)
	}
}
