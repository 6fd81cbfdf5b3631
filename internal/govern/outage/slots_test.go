package outage_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern/outage"
)

// A route that is refused a slot and not called blocked keeps its job, and enough of those hide every other job from the worker.
func TestRouteThatHungIsBlockedWhileOthersThatHangLeaveOnlyTheReserve(t *testing.T) {
	slots := outage.Slots{Limit: 32}
	earlier, healthy := outage.Route{Kind: "refund", Tenant: "earlier"}, outage.Route{Kind: "refund", Tenant: "healthy"}
	slots.Observe(outage.Result{Route: earlier, Outcome: outage.Unavailable, StartedAt: start.Add(-15 * time.Second), EndedAt: start}, start)
	for i := range slots.Limit {
		slots.Take(outage.Route{Kind: fmt.Sprint("kind", i%2), Tenant: "hanging"}, start)
	}
	if slots.Blocked(earlier, start) {
		t.Error("the route is blocked before any attempt is stuck")
	}

	later := start.Add(time.Second)
	if slots.Take(earlier, later) != nil || !slots.Blocked(earlier, later) {
		t.Error("the route that hung got a reserved slot, or is left to wait for one")
	}
	if slots.Blocked(healthy, later) || slots.Take(healthy, later) == nil {
		t.Error("a healthy route got no reserved slot")
	}
}
