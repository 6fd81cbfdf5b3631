package app

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/telemetry"
	"github.com/tonetify/govern/internal/platform/version"
)

const (
	// The live heap is a few MiB, so the collector would run all the time. A block
	// that is never touched, and so never resident, gives the heap a floor without
	// multiplying its peaks as a higher GOGC would.
	heapFloor   = 18 << 20
	memoryLimit = 384 << 20

	traceFlushTimeout = 3 * time.Second
)

// Main is the whole of a long-running program: it reads the settings, runs
// until SIGINT or SIGTERM, and exits.
func Main(name string, run func(*App, context.Context) error) {
	showVersion := flag.Bool("version", false, "print the version")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: %s [--version]\nGovern's %[1]s takes its settings from the environment; "+
			"it needs DATABASE_URL and GOVERN_ENCRYPTION_KEYS.\n", name)
	}
	flag.Parse()
	switch {
	case *showVersion:
		fmt.Println("govern", name, version.Version)
	case flag.NArg() > 0:
		flag.Usage()
		os.Exit(2)
	default:
		if err := runProcess(name, run); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", name, postgres.WithMend(err))
			os.Exit(1)
		}
	}
}

func runProcess(name string, run func(*App, context.Context) error) error {
	cfg, err := config.Load(os.Getenv)
	if err != nil {
		return err
	}
	defer runtime.KeepAlive(make([]byte, heapFloor))
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memoryLimit)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop) // a second signal ends the process at once

	log, flushLog := telemetry.NewLog(os.Stderr, cfg.LogLevel)
	defer flushLog()
	a, err := New(ctx, "govern "+name, cfg, log)
	if err != nil {
		return err
	}
	defer a.Close()
	tracer, flushTraces, err := telemetry.NewTracer(ctx, "govern-"+name, version.Version, os.Getenv)
	if err != nil {
		return err
	}
	a.Tracer = tracer
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), traceFlushTimeout)
		defer cancel()
		_ = flushTraces(ctx) // the exporter logs its own errors
	}()

	log.InfoContext(ctx, "starting", "program", name, "version", version.Version)
	group, ctx := errgroup.WithContext(ctx)
	if cfg.MetricsAddr != "" {
		listener, err := listen(ctx, "GOVERN_METRICS_ADDR", cfg.MetricsAddr)
		if err != nil {
			return err
		}
		group.Go(func() error { return a.ServeMetrics(ctx, listener) })
	}
	group.Go(func() error { return run(a, ctx) })
	return group.Wait()
}
