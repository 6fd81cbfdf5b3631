//go:build system

package system_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/tonetify/govern/test/system/script"
)

func TestKilledWorkersAttemptsAreRepeated(t *testing.T) {
	t.Parallel()
	c := startCluster(t)
	t.Logf("a follower's attempts were repeated after %s", c.takeover(t, c.follower(t), killed).took)
	t.Logf("the leader's attempts were repeated after %s", c.takeover(t, c.leader(t), killed).took)
	c.requirePromisesKept(t)
}

func TestSilentWorkerIsReplacedAndUndoesNothing(t *testing.T) {
	t.Parallel()
	for _, f := range []fault{frozen, cutOff} {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			c := startCluster(t)
			victim := c.leader(t)
			takeover := c.takeover(t, victim, f)
			t.Logf("its attempts were repeated after %s", takeover.took)

			// Alone, it must work again. Once it has stopped, it has done all it ever will
			// about the attempts that failed while it was away.
			for _, worker := range c.workers {
				if worker != victim {
					must(t, worker.stop(ctx))
				}
			}
			_, err := c.propose(ctx, c.ignoredDraft())
			must(t, err)
			must(t, await(ctx, c.atRest))
			must(t, victim.stop(ctx))

			for _, id := range takeover.proposals {
				var proposal struct{ Delivery struct{ State string } }
				must(t, c.read(ctx, "/api/action-proposals/"+id, &proposal))
				if proposal.Delivery.State != "delivered" {
					t.Errorf("the delivery of %s went back to %q", id, proposal.Delivery.State)
				}
			}
			c.requirePromisesKept(t)
		})
	}
}

type takeover struct {
	proposals []string
	// took runs from the fault until the last of the proposals arrived from another worker.
	took time.Duration
}

// takeover hurts a worker that has attempts in flight, and heals it once other workers
// have delivered them. The attempts that it held then fail.
func (c *cluster) takeover(t *testing.T, victim *node, f fault) (result takeover) {
	t.Helper()
	ctx := t.Context()
	must(t, c.setSink(ctx, script.Sink{Mode: script.Stalling, From: victim.place.Load().ip}))
	began := time.Now()
	c.underLoad(t, 50, c.ignoredDraft, func() { result.proposals = c.awaitAttemptsFrom(t, victim, began) })

	injected := time.Now()
	must(t, f.inject(victim, ctx))
	must(t, await(ctx, c.atRest))
	log, err := c.hostLog(ctx)
	must(t, err)
	for _, arrival := range log.Arrivals {
		if arrival.Kept && slices.Contains(result.proposals, arrival.ProposalID) {
			result.took = max(result.took, arrival.At.Sub(injected))
		}
	}
	// River rescues jobs by itself once they are a minute old, which would hide a broken takeover.
	if result.took > 55*time.Second {
		t.Errorf("%s was %s, and its attempts waited %s", victim.name, f.name, result.took)
	}

	must(t, c.setSink(ctx, script.Sink{Mode: script.Healthy}))
	must(t, f.heal(victim, ctx))
	c.requireRecovered(t)
	return result
}

// awaitAttemptsFrom returns the proposals that a worker has sent since then, once there are any.
func (c *clients) awaitAttemptsFrom(t *testing.T, worker *node, since time.Time) (ids []string) {
	t.Helper()
	must(t, await(t.Context(), func(ctx context.Context) error {
		log, err := c.hostLog(ctx)
		if err != nil {
			return err
		}
		for _, arrival := range log.Arrivals {
			if arrival.From == worker.place.Load().ip && arrival.At.After(since) {
				ids = append(ids, arrival.ProposalID)
			}
		}
		if len(ids) == 0 {
			return fmt.Errorf("%s has made no attempt", worker.name)
		}
		return nil
	}))
	return ids
}

func (c *cluster) follower(t *testing.T) *node {
	t.Helper()
	return c.workers[(slices.Index(c.workers, c.leader(t))+1)%len(c.workers)]
}
