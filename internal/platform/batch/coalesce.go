package batch

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/tonetify/govern/internal/platform/deadline"
)

// Coalescer sends signals in the background, and merges duplicates. Each signal is sent at least once
// after it was added: immediately if the Coalescer is idle, and otherwise when the current pause ends.
type Coalescer[Signal comparable] struct {
	// Send delivers signals, and says how long to gather before the next sending.
	Send func(ctx context.Context, signals []Signal) (pause time.Duration)

	mu      sync.Mutex
	pending map[Signal]struct{}
	idle    chan struct{} // closed when the sender ends; nil if there is none
}

// Add never blocks.
func (c *Coalescer[Signal]) Add(signals ...Signal) {
	if len(signals) == 0 {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pending == nil {
		c.pending = map[Signal]struct{}{}
	}
	for _, signal := range signals {
		c.pending[signal] = struct{}{}
	}
	if c.idle == nil {
		c.idle = make(chan struct{})
		go c.send()
	}
}

// Flush waits until all that was added has been sent. Call it once nothing adds any more.
func (c *Coalescer[Signal]) Flush() {
	c.mu.Lock()
	idle := c.idle
	c.mu.Unlock()
	if idle != nil {
		<-idle
	}
}

func (c *Coalescer[Signal]) send() {
	for signals := c.take(); signals != nil; signals = c.take() {
		ctx, cancel := context.WithTimeout(context.Background(), deadline.Short)
		pause := c.Send(ctx, signals)
		cancel()
		time.Sleep(pause)
	}
}

func (c *Coalescer[Signal]) take() []Signal {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.pending) == 0 {
		close(c.idle)
		c.idle = nil
		return nil
	}
	signals := slices.Collect(maps.Keys(c.pending))
	clear(c.pending)
	return signals
}
