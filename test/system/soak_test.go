//go:build system && soak

package system_test

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"
)

var (
	soakProposals = flag.Int("proposals", 100_000, "how many proposals the soak makes")
	soakFaults    = flag.Int("faults", 100, "the fewest faults that the soak injects")
	soakDrills    = flag.Int("drills", 3, "how often the soak times each recovery")
)

// TestSoak times each recovery on a quiet cluster, and then gives a new one a long chaos run.
func TestSoak(t *testing.T) {
	t.Run("drills", func(t *testing.T) {
		c := startCluster(t)
		table := "| Drill | Runs | Median | Longest |\n| --- | --- | --- | --- |\n"
		drill := func(name string, measure func() time.Duration) {
			took := make([]time.Duration, *soakDrills)
			for i := range took {
				took[i] = measure()
			}
			slices.Sort(took)
			table += fmt.Sprintf("| %s | %d | %.2f s | %.2f s |\n", name, len(took), took[len(took)/2].Seconds(), slices.Max(took).Seconds())
		}
		drill("Worker killed, to the repeat", func() time.Duration { return c.takeover(t, c.follower(t), killed).took })
		for _, f := range []fault{killed, frozen, cutOff} {
			drill("River's leader "+f.name+", to the repeat", func() time.Duration { return c.takeover(t, c.leader(t), f).took })
		}
		for _, f := range nodeFaults {
			drill("PostgreSQL "+f.name+", to a 503", func() time.Duration { return c.outage(t, f) })
		}
		c.requirePromisesKept(t)
		fmt.Printf("\n%s\n", table)
	})
	t.Run("chaos", func(t *testing.T) {
		run := runChaos(t, plan{proposals: *soakProposals, perSecond: 150, faults: *soakFaults, longHold: 45 * time.Second})
		fmt.Printf("\n%s\n", run)
	})
}
