// Package batch implements group commit: items that arrive while one batch runs are gathered
// into the next. An item that finds its Batcher idle runs at once, unless Linger is set.
package batch

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/deadline"
	"github.com/tonetify/govern/internal/platform/share"
)

const (
	maxItems         = 256
	maxBytes         = 2 << 20
	maxWaiting       = 2 * govern.MaxConnections // high enough that the limit on open requests, which is fair between keys, is reached first
	overlapThreshold = 24                        // with this many items waiting, a Batcher that Overlaps starts a second batch
	lingerThreshold  = 96                        // with this many items waiting, a batch starts without waiting out Linger
	maxSingleReruns  = 2                         // items rerun singly at one time; more could take every connection
)

var errRunAlone = errors.New("run this item alone")

// Batcher runs items through Run, one batch at a time unless it Overlaps. It needs no starting or stopping.
type Batcher[Item, Result any] struct {
	// Run returns one result for each item, in order.
	Run func(ctx context.Context, items []Item) ([]Result, error)
	// Size, if set, is an item's weight in bytes.
	Size func(Item) int
	// Isolate, if set, reports whether an error means that the batch had no effect and that a single
	// item may be to blame. Each item is then run again alone, so that only the bad one fails.
	Isolate func(error) bool
	// Overlaps lets a second batch run when many items are waiting, so that this
	// process can prepare one batch while the database works on the other.
	Overlaps bool
	// Linger is how long to wait for more items before each batch. Fewer, larger
	// batches cost less, so set it for work that no request is waiting for.
	Linger time.Duration

	mu      sync.Mutex
	waiting []*call[Item, Result]
	running int // batches
	alone   chan struct{}
	filled  chan struct{} // closed to end the current Linger
}

type call[Item, Result any] struct {
	item      Item
	abandoned <-chan struct{}
	done      chan struct{}
	result    Result
	err       error
}

// Do returns the item's result. If ctx ends first, the item may still have been run.
func (b *Batcher[Item, Result]) Do(ctx context.Context, item Item) (Result, error) {
	var none Result
	if err := ctx.Err(); err != nil {
		return none, err
	}
	c := &call[Item, Result]{item: item, abandoned: ctx.Done(), done: make(chan struct{})}
	leads, err := b.admit(ctx, c)
	if err != nil {
		return none, err
	}
	if leads {
		b.lead(ctx)
	}
	if !c.await() {
		return none, ctx.Err()
	}
	if errors.Is(c.err, errRunAlone) {
		return b.runAlone(ctx, item)
	}
	return c.result, c.err
}

// await waits until the call has run or its caller's context has ended, and
// reports whether it ran. If both have happened, the caller gets the result.
func (c *call[Item, Result]) await() bool {
	select {
	case <-c.done:
	case <-c.abandoned:
	}
	return closed(c.done)
}

// admit queues a call, and reports whether its caller should run the next batch itself, with lead.
func (b *Batcher[Item, Result]) admit(ctx context.Context, c *call[Item, Result]) (leads bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.alone == nil {
		b.alone = make(chan struct{}, maxSingleReruns)
	}
	if len(b.waiting) >= maxWaiting {
		return false, govern.Overloaded()
	}
	b.waiting = append(b.waiting, c)
	switch {
	case b.running == 0 && b.Linger == 0:
		b.running++
		return true, nil
	case b.running == 0, b.Overlaps && b.running == 1 && len(b.waiting) >= overlapThreshold:
		b.running++
		go func() { b.drain(context.WithoutCancel(ctx), b.take()) }()
	case b.filled != nil && len(b.waiting) >= lingerThreshold:
		close(b.filled)
		b.filled = nil
	}
	return false, nil
}

// lead runs one batch on the caller's goroutine, which saves switching to another goroutine and back.
func (b *Batcher[Item, Result]) lead(ctx context.Context) {
	runtime.Gosched() // requests often arrive together, so let other runnable goroutines join this batch
	calls := b.take()
	if calls == nil {
		return
	}
	b.run(ctx, calls...)
	if next := b.take(); next != nil {
		go b.drain(context.WithoutCancel(ctx), next)
	}
}

func (b *Batcher[Item, Result]) drain(ctx context.Context, calls []*call[Item, Result]) {
	for ; calls != nil; calls = b.take() {
		b.run(ctx, calls...)
	}
}

// linger lets more items join those that wait. It releases the lock meanwhile.
func (b *Batcher[Item, Result]) linger() {
	if b.Linger == 0 || len(b.waiting) == 0 || len(b.waiting) >= lingerThreshold {
		return
	}
	filled := make(chan struct{})
	b.filled = filled
	b.mu.Unlock()
	select {
	case <-filled:
	case <-time.After(b.Linger):
	}
	b.mu.Lock()
	b.filled = nil
}

// take returns the next batch. When it returns nil it has decremented running, and its caller must stop.
func (b *Batcher[Item, Result]) take() (calls []*call[Item, Result]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.linger()
	if b.running > 1 && len(b.waiting) < overlapThreshold {
		b.running--
		return nil
	}
	for size := 0; len(b.waiting) > 0 && len(calls) < maxItems && size < maxBytes; {
		c := b.waiting[0]
		b.waiting[0], b.waiting = nil, b.waiting[1:]
		if closed(c.abandoned) {
			continue
		}
		calls = append(calls, c)
		if b.Size != nil {
			size += b.Size(c.item)
		}
	}
	if calls == nil {
		b.running--
	}
	return calls
}

func (b *Batcher[Item, Result]) run(ctx context.Context, calls ...*call[Item, Result]) {
	items := make([]Item, len(calls))
	for i, c := range calls {
		items[i] = c.item
	}
	results, err := b.guardedRun(ctx, items)
	if err != nil && len(calls) > 1 && b.Isolate != nil && b.Isolate(err) {
		err = errRunAlone
	}
	for i, c := range calls {
		if c.err = err; err == nil {
			c.result = results[i]
		}
		close(c.done)
	}
}

func (b *Batcher[Item, Result]) runAlone(ctx context.Context, item Item) (Result, error) {
	c := &call[Item, Result]{item: item, done: make(chan struct{})}
	select {
	case b.alone <- struct{}{}:
		b.run(ctx, c)
		<-b.alone
		return c.result, c.err
	case <-ctx.Done():
		return c.result, ctx.Err()
	}
}

// guardedRun turns a panic into an error, or the batcher would stay busy for ever.
func (b *Batcher[Item, Result]) guardedRun(ctx context.Context, items []Item) (results []Result, err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("batch panicked: %v\n%s", fault, debug.Stack())
		}
	}()
	// A batch serves many callers, so it must not use the deadline or the connection share of any one of them.
	ctx, cancel := context.WithTimeout(share.ForAll(context.WithoutCancel(ctx)), deadline.Short)
	defer cancel()
	return b.Run(ctx, items)
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
