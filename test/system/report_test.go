//go:build system

package system_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/tonetify/govern/test/system/audit"
)

// String reports an audited run as a Markdown table.
func (run *chaos) String() string {
	e := run.evidence
	kept, permits, mishaps := 0, 0, 0
	for _, arrival := range e.Host.Arrivals {
		if arrival.Kept {
			kept++
		}
	}
	for _, trace := range e.Traces {
		permits += len(trace.Permits)
	}
	for _, n := range e.Host.Mishaps {
		mishaps += n
	}
	var faults []string
	for _, name := range slices.Sorted(maps.Keys(run.counts)) {
		faults = append(faults, fmt.Sprint(name, " ", run.counts[name]))
	}

	var table strings.Builder
	row := func(name string, value any) { fmt.Fprintf(&table, "| %s | %v |\n", name, value) }
	row("Chaos run", fmt.Sprint("seed ", *seed))
	row("---", "---")
	row("Time under faults", run.took.Round(time.Second))
	row("Faults", fmt.Sprintf("%d: %s", run.struck.Load(), strings.Join(faults, ", ")))
	row("Crashes and lost replies in the host", mishaps)
	row("Proposals acknowledged", len(e.Acknowledged))
	row("Proposals stored", len(e.Traces))
	row("Attempts that reached the sink", len(e.Host.Arrivals))
	row("Repeats of a proposal that the host had", kept-len(e.Traces))
	row("Facts and receipts acknowledged, with repeats", len(e.Host.Reports))
	row("Events read from the feed", len(e.Feed))
	row("Permits issued", permits)
	row("Actions run under a permit", len(e.Host.Actions))
	row("Events that only the dead primary had", run.unreplicated)
	row("The neighbour's ordinary and periodic jobs", fmt.Sprint(len(e.Neighbour.Queued), " and ", e.Neighbour.PeriodicRuns))
	row("Violations", len(audit.Check(e)))
	return table.String()
}
