package httpapi

import (
	"context"
	"net/http"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/share"
)

const (
	// memoryBudget is for the large bodies and replies in hand at once. Each is
	// copied about four times on its way, so this bounds the process at a few hundred MiB.
	memoryBudget  = 48 << 20
	memoryTimeout = 2 * time.Second
	// maxMemoryClaim is the most that one call is charged. It is the part of the budget that
	// any one workspace must leave free. A reply can be larger, but is not copied again.
	maxMemoryClaim = 8 << 20
	// unbudgetedReplyBytes is about what a socket takes at once, however slow its reader is.
	unbudgetedReplyBytes = 128 << 10

	// maxLargeReads bounds the replies that are being built with no memory reserved, since their size is not yet known.
	maxLargeReads = 4
)

// budgets are what all calls share.
type budgets struct {
	requests, memory, largeReads *share.Budget
}

func newBudgets() budgets {
	return budgets{share.NewBudget(govern.MaxOpenRequests), share.NewBudget(memoryBudget), share.NewBudget(maxLargeReads)}
}

// admit counts the call among its key's open requests, and has all that it does from here on count against that key.
func (c *call) admit() (release func(), _ error) {
	caller := share.CallerOf(c.key)
	release, admitted := c.budgets.requests.Admit(c.ctx, caller)
	if !admitted {
		return nil, govern.Errorf(govern.CodeOverloaded,
			"this key or its workspace has its share of the %d requests that one API keeps open, waits included; retry shortly", govern.MaxOpenRequests)
	}
	c.ctx = share.For(c.ctx, caller)
	c.memory, c.largeRead = c.budgets.memory.Claim(caller), c.budgets.largeReads.Claim(caller)
	return release, nil
}

// reserveMemory raises this call's memory to size, on its way to goal. Small things need none.
func (c *call) reserveMemory(size, goal int, timeout time.Duration) error {
	if size <= postgres.InlineBytes {
		return nil
	}
	return c.awaitMemory(size, goal, timeout)
}

func (c *call) awaitMemory(size, goal int, timeout time.Duration) error {
	size, goal = min(size, maxMemoryClaim), min(goal, maxMemoryClaim)
	if c.memory.TryRaise(size, goal) {
		return nil
	}
	ctx, cancel := context.WithTimeout(c.ctx, timeout)
	defer cancel()
	return c.memory.Raise(ctx, size, goal)
}

// holdReply charges a large reply to the memory budget until the client has read it.
func (c *call) holdReply(size int) error {
	defer c.largeRead.Release()
	switch {
	case size <= max(c.memory.Held(), unbudgetedReplyBytes):
		return nil
	case c.echo.Request().Method != http.MethodGet || c.memory.Held() > 0:
		// Do not refuse: a write has already happened and must be reported, and a read
		// that reserved memory is only a little over.
		c.memory.Set(min(size, maxMemoryClaim))
		return nil
	case c.largeRead.Held() > 0:
		return c.reserveMemory(size, size, memoryTimeout)
	default:
		// Nothing bounds how many of these there are, so waiting with one in memory would defeat the budget.
		return c.reserveMemory(size, size, 0)
	}
}
