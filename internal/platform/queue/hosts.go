package queue

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/riverqueue/river"
)

const (
	reviewInterval = 500 * time.Millisecond
	idleAfter      = 10 * time.Second

	// River's Remove blocks every Add while it waits for a queue to drain. So it
	// gets a short timeout, and is tried again later.
	removeTimeout = 10 * time.Millisecond
)

// hostQueues starts a River queue for each host that has work, and stops it when it
// goes idle. Every running queue polls, so a thousand idle ones would cost a core.
type hostQueues struct {
	runner *Runner
	wanted chan int64

	mu      sync.Mutex
	stopped bool
	queues  map[int64]*hostQueue
}

type hostQueue struct {
	jobs     int
	lastJob  time.Time
	stopping bool // Remove has begun: River still lists the queue, but fetches no jobs from it
}

func newHostQueues(runner *Runner) *hostQueues {
	return &hostQueues{runner: runner, wanted: make(chan int64, 1024), queues: map[int64]*hostQueue{}}
}

// run is the only goroutine that adds and removes queues.
func (h *hostQueues) run(ctx context.Context) {
	ticker := time.NewTicker(reviewInterval)
	defer ticker.Stop()
	for h.review(ctx); ; {
		select {
		case hostID := <-h.wanted:
			h.start(ctx, hostID)
		case <-ticker.C:
			h.review(ctx)
		case <-ctx.Done():
			h.mu.Lock()
			defer h.mu.Unlock()
			h.stopped = true
			return
		}
	}
}

// want starts a quiet host's queue without waiting for the next review.
func (h *hostQueues) want(hostID int64) {
	if h.running(hostID) {
		return
	}
	select {
	case h.wanted <- hostID:
	default: // the review will find it
	}
}

func (h *hostQueues) review(ctx context.Context) {
	h.mu.Lock()
	hostIDs := slices.Collect(maps.Keys(h.queues))
	h.mu.Unlock()
	for _, hostID := range hostIDs {
		if !h.running(hostID) || h.idle(hostID) {
			h.remove(ctx, hostID)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 10*reviewInterval)
	defer cancel()
	names, err := h.runner.db.Hot.QueuesWithWork(ctx)
	if err != nil {
		h.runner.log.DebugContext(ctx, "could not look for work", "error", err)
	}
	for _, name := range names {
		if hostID, ok := hostOf(name); ok {
			h.start(ctx, hostID)
		}
	}
}

func (h *hostQueues) start(ctx context.Context, hostID int64) {
	if h.running(hostID) || !h.remove(ctx, hostID) {
		return
	}
	queue := &hostQueue{lastJob: time.Now()}
	h.mu.Lock()
	h.queues[hostID] = queue
	h.mu.Unlock()
	// Add can fail half-way. If it does so silently, the queue goes idle, and is removed and added again.
	if err := h.runner.client.Queues().Add(queueName(hostID), river.QueueConfig{MaxWorkers: h.runner.options.Slots}); err != nil {
		h.runner.log.WarnContext(ctx, "could not start a host's queue", "queue", queueName(hostID), "error", err)
		h.remove(ctx, hostID)
	}
}

// remove reports whether River no longer has the host's queue.
func (h *hostQueues) remove(ctx context.Context, hostID int64) bool {
	h.mu.Lock()
	queue := h.queues[hostID]
	if queue != nil {
		queue.stopping = true
	}
	h.mu.Unlock()
	if queue == nil {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, removeTimeout)
	defer cancel()
	if err := h.runner.client.Queues().Remove(ctx, queueName(hostID)); err != nil && ctx.Err() != nil {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.queues, hostID)
	return true
}

func (h *hostQueues) running(hostID int64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.queues[hostID] != nil && !h.queues[hostID].stopping
}

func (h *hostQueues) idle(hostID int64) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.queues[hostID].jobs == 0 && time.Since(h.queues[hostID].lastJob) > idleAfter
}

// working counts a job until done is called.
func (h *hostQueues) working(hostID int64) (done func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	queue := h.queues[hostID]
	if queue == nil {
		return func() {} // someone put a job in the default queue
	}
	queue.jobs++
	return func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		queue.jobs--
		queue.lastJob = time.Now()
	}
}

// wake calls Queue.Wake unless the worker has stopped. Timers call it, and they can fire after shutdown.
func (h *hostQueues) wake(q *Queue, hostID int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !h.stopped {
		q.Wake(hostID)
	}
}
