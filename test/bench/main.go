// Bench measures the built programs on a private PostgreSQL with default
// durability, and prints each figure beside its target. It reads /proc, so it
// needs Linux. Run it with "make bench", on a machine that is otherwise idle.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tonetify/govern/internal/platform/localpg"
)

// scenarioTimeout ends a scenario whose proposals never arrive.
const scenarioTimeout = 15 * time.Minute

type scenario struct {
	name  string
	about string
	run   func(context.Context, *rig) error
	long  bool // left out unless asked for
}

var scenarios = []scenario{
	{name: "payloads", about: "create and deliver payloads from 200 B to 1 MiB", run: payloads},
	{name: "footprint", about: "WAL, stored bytes and connections", run: footprint},
	{name: "overload", about: "256 clients that send 1 MiB each", run: overload},
	{name: "loop", about: "creates, deliveries, callbacks and reads together", run: wholeLoop},
	{name: "hosts", about: "1,000 hosts, busy and idle", run: manyHosts},
	{name: "workers", about: "one, two and four workers on a sink that takes 200 ms", run: moreWorkers},
	{name: "neighbour", about: "a host beside one that hangs with 20,000 waiting", run: neighbour},
	{name: "outage", about: "a host that goes down and comes back", run: outage},
	{name: "takeover", about: "a worker killed with attempts in flight", run: takeover},
	{name: "waiters", about: "agents that wait for a decision", run: waiters},
	{name: "permits", about: "permits, redemptions and receipts", run: permits},
	{name: "tools", about: "a tool called through Govern and directly", run: tools},
	{name: "expiry", about: "100,000 proposals that expire at once", run: massExpiry},
	{name: "million", about: "the API, the console and the CLI with a million proposals stored", run: million},
	{name: "steady", about: "ten minutes at 1,000 proposals a second", run: steady, long: true},
}

type options struct {
	bin   string
	scale float64
}

func main() {
	var opts options
	flag.StringVar(&opts.bin, "bin", "bin", "`folder` that holds api, worker and govern")
	flag.Float64Var(&opts.scale, "scale", 1, "multiply counts and durations by this `factor`; the targets are for 1")
	only := flag.String("only", "", "run only these comma-separated `scenarios`")
	all := flag.Bool("all", false, "run the long scenarios too")
	flag.Usage = usage
	flag.Parse()

	if err := run(opts, *only, *all); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func usage() {
	fmt.Fprintln(os.Stderr, "Usage: make bench ARGS='[options]'")
	flag.PrintDefaults()
	fmt.Fprintln(os.Stderr, "\nScenarios:")
	for _, s := range scenarios {
		if s.long {
			s.about += " (long)"
		}
		fmt.Fprintf(os.Stderr, "  %-10s %s\n", s.name, s.about)
	}
}

func choose(only string, all bool) ([]scenario, error) {
	if only == "" {
		return slices.DeleteFunc(slices.Clone(scenarios), func(s scenario) bool { return s.long && !all }), nil
	}
	var chosen []scenario
	for name := range strings.SplitSeq(only, ",") {
		i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
		if i < 0 {
			return nil, fmt.Errorf("no scenario is named %q; -h lists them", name)
		}
		chosen = append(chosen, scenarios[i])
	}
	return chosen, nil
}

// run goes on after a scenario that breaks, so that the others still report. A
// missed target is a result, not an error.
func run(opts options, only string, all bool) (err error) {
	chosen, err := choose(only, all)
	if err != nil {
		return err
	}
	if opts.scale <= 0 {
		return errors.New("-scale must be above 0")
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	server, err := localpg.Start(ctx, localpg.Options{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()

	var results report
	for i, s := range chosen {
		if ctx.Err() != nil {
			break
		}
		fmt.Fprintf(os.Stderr, "[%d/%d] %s: %s\n", i+1, len(chosen), s.name, s.about)
		began := time.Now()
		if failure := runScenario(ctx, s, opts, server.URL(), &results); failure != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", s.name, failure))
			progress("failed: %v", failure)
		}
		progress("took %s", time.Since(began).Round(time.Second))
	}
	return errors.Join(err, results.print(os.Stdout, opts.scale))
}

func runScenario(ctx context.Context, s scenario, opts options, serverURL string, results *report) (err error) {
	ctx, cancel := context.WithTimeout(ctx, scenarioTimeout)
	defer cancel()
	r := &rig{options: opts, name: s.name, report: results}
	defer func() { err = errors.Join(err, r.close()) }()
	if err := r.open(ctx, serverURL); err != nil {
		return err
	}
	return s.run(ctx, r)
}

func progress(format string, args ...any) {
	fmt.Fprintf(os.Stderr, "    "+format+"\n", args...)
}
