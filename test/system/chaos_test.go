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
	run := runChaos(t, startCluster(t), plan{proposals: 3000, perSecond: 50, faults: 20})
	t.Logf("\n%s", run)
}

const maxHold = 6 * time.Second

// plan is the size of a chaos run. Faults go on until the last proposal is acknowledged,
// every kind has struck, and there have been as many as planned.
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
}

type chaos struct {
	plan
	postgres *node
	proposed atomic.Bool
	struck   atomic.Int64
	// database is locked while PostgreSQL is away, because a process cannot start without it.
	database sync.RWMutex

	mu     sync.Mutex
	counts map[string]int

	took     time.Duration
	evidence audit.Evidence
}

func runChaos(t *testing.T, c *cluster, p plan) *chaos {
	t.Helper()
	run := &chaos{plan: p, postgres: c.postgres, counts: map[string]int{}}
	var sinkFaults []fault
	for _, mode := range []script.Mode{script.Failing, script.Stalling, script.Losing} {
		sinkFaults = append(sinkFaults, fault{
			name:   string(mode),
			inject: func(_ *node, ctx context.Context) error { return c.setSink(ctx, script.Sink{Mode: mode}) },
			heal:   func(_ *node, ctx context.Context) error { return c.setSink(ctx, script.Sink{Mode: script.Healthy}) },
		})
	}
	lanes := []lane{
		{"worker", c.workers, nodeFaults, 4 * time.Second},
		{"API", c.apis, nodeFaults, 8 * time.Second},
		{"PostgreSQL", []*node{c.postgres}, nodeFaults, 20 * time.Second},
		{"sink", []*node{c.host}, sinkFaults, 16 * time.Second},
	}

	began := time.Now()
	group, ctx := errgroup.WithContext(t.Context())
	group.Go(func() error {
		defer run.proposed.Store(true)
		return c.proposeSteadily(ctx, p.proposals, p.perSecond, c.mixedDrafts(), nil)
	})
	for i, l := range lanes {
		group.Go(func() error { return run.torment(ctx, l, rand.New(rand.NewPCG(*seed, uint64(i+1)))) })
	}
	if err := group.Wait(); err != nil {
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

// torment deals the lane's faults in shuffled rounds.
func (run *chaos) torment(ctx context.Context, l lane, luck *rand.Rand) error {
	for round := 0; ; round++ {
		for _, i := range luck.Perm(len(l.faults)) {
			if round > 0 && run.proposed.Load() && run.struck.Load() >= int64(run.faults) {
				return nil
			}
			f, n := l.faults[i], l.nodes[luck.IntN(len(l.nodes))]
			rest, hold := time.Duration(luck.Int64N(int64(l.rest))), time.Duration(luck.Int64N(int64(maxHold)))
			if run.longHold > 0 && luck.IntN(10) == 0 {
				hold = run.longHold
			}
			if err := sleep(ctx, rest); err != nil {
				return err
			}
			if err := run.strike(ctx, f, n, hold); err != nil {
				return fmt.Errorf("%s %s: %w", n.name, f.name, err)
			}
			run.struck.Add(1)
			run.mu.Lock()
			run.counts[l.part+" "+f.name]++
			run.mu.Unlock()
		}
	}
}

func (run *chaos) strike(ctx context.Context, f fault, n *node, hold time.Duration) error {
	if n == run.postgres {
		run.database.Lock()
		defer run.database.Unlock()
	}
	// A process that is stopped while PostgreSQL is away cannot record its work, and exits with 1.
	if err := f.inject(n, ctx); err != nil && !errors.Is(err, exitError{n.name, 1}) {
		return err
	}
	if err := sleep(ctx, hold); err != nil {
		return err
	}
	if n != run.postgres && f.exits {
		run.database.RLock()
		defer run.database.RUnlock()
	}
	return f.heal(n, ctx)
}
