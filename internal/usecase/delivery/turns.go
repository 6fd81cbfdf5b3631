package delivery

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/tonetify/govern/internal/govern/outage"
	"github.com/tonetify/govern/internal/platform/postgres"
)

const (
	// A job that has waited this long for its turn goes back to the queue, where another worker may be free.
	turnTimeout = 5 * time.Second

	// An attempt counts as stuck once enough time has passed, and nothing signals
	// that. So a waiting job checks again this often.
	turnRecheck = 100 * time.Millisecond

	// Beyond this many waiting jobs, those behind stuck attempts are held, so that
	// the worker can still fetch jobs for other routes.
	maxWaitingBehindStuck = spareSlots / 2

	// Large bodies in flight. One host can take only part, so one that hangs leaves room for the others.
	workerBytes = 96 << 20
	hostBytes   = 24 << 20
)

// The reasons that a job gets no turn.
var (
	errNoTurn  = errors.New("no turn came in time")
	errBlocked = errors.New("attempts like this one are stuck")
)

// turns makes jobs wait for one host's slots and its share of memory. It measures only lengths of time, by the machine's clock.
type turns struct {
	memory *semaphore.Weighted

	mu      sync.Mutex
	slots   outage.Slots
	waiting []*waiter // oldest first
}

type waiter struct {
	route   outage.Route
	slot    *outage.Slot
	granted chan struct{} // closed when freeSlot has set the slot
}

func newTurns(concurrency int) *turns {
	return &turns{memory: semaphore.NewWeighted(hostBytes), slots: outage.Slots{Limit: concurrency}}
}

// awaitTurn waits for one of the host's slots, and for memory if the body is large. End may be called twice.
func (w *Worker) awaitTurn(host *turns, route outage.Route, size int, probe bool) (end func(), _ error) {
	giveUp := time.Now().Add(turnTimeout)
	slot, err := host.takeSlot(w.stopping, route, probe, giveUp)
	if err != nil {
		return nil, err
	}
	var taken []*semaphore.Weighted
	end = func() {
		for _, memory := range taken {
			memory.Release(int64(size))
		}
		if slot != nil {
			host.freeSlot(slot)
		}
		slot, taken = nil, nil
	}
	if size <= postgres.InlineBytes {
		return end, nil
	}
	ctx, cancel := context.WithDeadline(w.stopping, giveUp)
	defer cancel()
	for _, memory := range []*semaphore.Weighted{host.memory, w.memory} {
		if memory.Acquire(ctx, int64(size)) != nil {
			end()
			return nil, errNoTurn
		}
		taken = append(taken, memory)
	}
	return end, nil
}

func (t *turns) takeSlot(ctx context.Context, route outage.Route, probe bool, giveUp time.Time) (*outage.Slot, error) {
	if ctx.Err() != nil {
		return nil, errNoTurn
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if slot := t.slots.Take(route, time.Now()); slot != nil {
		return slot, nil
	}
	me := &waiter{route: route, granted: make(chan struct{})}
	t.waiting = append(t.waiting, me)
	defer func() { t.waiting = slices.DeleteFunc(t.waiting, func(w *waiter) bool { return w == me }) }()
	for me.slot == nil {
		switch now := time.Now(); {
		// A probe never waits behind stuck attempts, or many probes would be sent at once when those end.
		case (probe || len(t.waiting) > maxWaitingBehindStuck) && t.slots.Blocked(route, now):
			return nil, errBlocked
		case ctx.Err() != nil || now.After(giveUp):
			return nil, errNoTurn
		}
		t.mu.Unlock()
		select {
		case <-me.granted:
		case <-time.After(turnRecheck):
		case <-ctx.Done():
		}
		t.mu.Lock()
		if me.slot == nil {
			me.slot = t.slots.Take(route, time.Now())
		}
	}
	return me.slot, nil
}

// freeSlot hands the slot to the first waiting job that may have it.
func (t *turns) freeSlot(slot *outage.Slot) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.slots.Free(slot)
	now := time.Now()
	for _, next := range t.waiting {
		if next.slot != nil {
			continue
		}
		if next.slot = t.slots.Take(next.route, now); next.slot != nil {
			close(next.granted)
			return
		}
	}
}

func (t *turns) observe(r outage.Result) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.slots.Observe(r, time.Now())
}

func (t *turns) blocked(route outage.Route) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.slots.Blocked(route, time.Now())
}
