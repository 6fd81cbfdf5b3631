//go:build system

package system_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tonetify/govern/test/system/audit"
	"github.com/tonetify/govern/test/system/script"
)

// Not parallel: the run should be disturbed only by its own faults.
func TestChaos(t *testing.T) {
	run := runChaos(t, plan{proposals: 3000, perSecond: 50, faults: 20})
	t.Logf("\n%s", run)
}

const maxHold = 6 * time.Second

// plan is the size of a chaos run. Faults go on until the last proposal is acknowledged,
// the standby has been promoted, every kind has struck, and there have been as many as planned.
type plan struct {
	proposals, perSecond, faults int
	// longHold, if set, is how long one fault in ten lasts: enough for every timeout to fire.
	longHold time.Duration
}

// lane is a series of faults in one part of the system. Lanes run at once, so their faults overlap.
type lane struct {
	part   string
	nodes  []*node
	faults []fault
	// rest is the longest wait between two faults.
	rest time.Duration
	// busy is held during a fault, and guards the nodes.
	busy sync.Mutex
}

type chaos struct {
	plan
	proposed, promoted atomic.Bool
	struck             atomic.Int64

	mu     sync.Mutex
	counts map[string]int

	took         time.Duration
	unreplicated int
	evidence     audit.Evidence
}

func runChaos(t *testing.T, p plan) *chaos {
	t.Helper()
	c := startCrowdedCluster(t)
	run := &chaos{plan: p, counts: map[string]int{}}
	var sinkFaults []fault
	for _, mode := range []script.Mode{script.Failing, script.Stalling, script.Losing} {
		sinkFaults = append(sinkFaults, fault{
			name:   string(mode),
			inject: func(_ *node, ctx context.Context) error { return c.setSink(ctx, script.Sink{Mode: mode}) },
			heal:   func(_ *node, ctx context.Context) error { return c.setSink(ctx, script.Sink{Mode: script.Healthy}) },
		})
	}
	primary := &lane{part: "PostgreSQL", nodes: []*node{c.postgres}, faults: nodeFaults, rest: 20 * time.Second}
	standby := &lane{part: "standby", nodes: []*node{c.standby}, faults: []fault{cutOff}, rest: 20 * time.Second}
	lanes := []*lane{
		{part: "worker", nodes: c.workers, faults: nodeFaults, rest: 4 * time.Second},
		{part: "API", nodes: c.apis, faults: nodeFaults, rest: 8 * time.Second},
		primary,
		{part: "sink", nodes: []*node{c.host}, faults: sinkFaults, rest: 16 * time.Second},
	}
	luck := func(lane int) *rand.Rand { return rand.New(rand.NewPCG(*seed, uint64(lane+1))) }
	halfway := func() bool { return c.orders.Load() >= uint64(p.proposals/2) }
	finished := func() bool { return run.proposed.Load() && run.promoted.Load() && run.struck.Load() >= int64(p.faults) }

	began := time.Now()
	group, ctx := errgroup.WithContext(t.Context())
	group.Go(func() error {
		defer run.proposed.Store(true)
		return c.proposeSteadily(ctx, p.proposals, p.perSecond, c.mixedDrafts(), nil)
	})
	for i, l := range lanes {
		group.Go(func() error { return run.torment(ctx, l, luck(i), finished) })
	}
	err := run.torment(ctx, standby, luck(len(lanes)), halfway)
	if err == nil {
		// The other lanes go on, and the primary's then turns on the new one.
		primary.busy.Lock()
		run.unreplicated = c.failOver(t)
		primary.nodes[0] = c.postgres
		primary.busy.Unlock()
		run.count("standby promoted")
	}
	run.promoted.Store(true)
	if err := errors.Join(err, group.Wait()); err != nil {
		t.Fatalf("%v; repeat with SEED=%d", err, *seed)
	}
	run.took = time.Since(began)

	c.requireRecovered(t)
	run.evidence = c.requirePromisesKept(t)
	for _, mishap := range script.Mishaps {
		if run.evidence.Host.Mishaps[mishap] == 0 {
			t.Errorf("the host never %s", mishap)
		}
	}
	return run
}

// torment deals the lane's faults in shuffled rounds: one, and more until there have been enough.
func (run *chaos) torment(ctx context.Context, l *lane, luck *rand.Rand, enough func() bool) error {
	for round := 0; ; round++ {
		for _, i := range luck.Perm(len(l.faults)) {
			if round > 0 && enough() {
				return nil
			}
			f, victim := l.faults[i], luck.IntN(len(l.nodes))
			rest, hold := time.Duration(luck.Int64N(int64(l.rest))), time.Duration(luck.Int64N(int64(maxHold)))
			if run.longHold > 0 && luck.IntN(10) == 0 {
				hold = run.longHold
			}
			if err := sleep(ctx, rest); err != nil {
				return err
			}
			if err := l.strike(ctx, f, victim, hold); err != nil {
				return fmt.Errorf("%s %s: %w", l.part, f.name, err)
			}
			run.count(l.part + " " + f.name)
		}
	}
}

func (l *lane) strike(ctx context.Context, f fault, victim int, hold time.Duration) error {
	l.busy.Lock()
	defer l.busy.Unlock()
	n := l.nodes[victim]
	// A process that is stopped while PostgreSQL is away cannot record its work, and exits with 1.
	if err := f.inject(n, ctx); err != nil && !errors.Is(err, exitError{n.name, 1}) {
		return err
	}
	if err := sleep(ctx, hold); err != nil {
		return err
	}
	return f.heal(n, ctx)
}

func (run *chaos) count(fault string) {
	run.struck.Add(1)
	run.mu.Lock()
	defer run.mu.Unlock()
	run.counts[fault]++
}
