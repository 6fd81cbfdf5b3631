// Package batch is group commit: while one batch runs, later items gather and
// go in the next. An item that finds its batcher idle waits for nothing.
package batch

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/tonetify/govern/internal/govern"
)

const (
	maxItems   = 256
	maxBytes   = 2 << 20
	maxWaiting = 8192
	crowd      = 24 // items waiting that are worth a second batch at once
	maxAlone   = 2  // items being run again alone, so that they cannot take every connection
)

var errRunAlone = errors.New("run this item alone")

// Batcher runs items through Run, one batch at a time unless it Overlaps. It needs no starting or stopping.
type Batcher[Item, Result any] struct {
	// Run returns one result for each item, in order.
	Run func(ctx context.Context, items []Item) ([]Result, error)
	// Size, if set, is an item's weight in bytes.
	Size func(Item) int
	// Isolate, if set, reports whether a batch that failed this way did nothing
	// and may have been failed by one item. Each is then run again alone.
	Isolate func(error) bool
	// Overlaps lets a second batch run when a crowd is waiting, so that this
	// process and the database are not each idle while the other works.
	Overlaps bool
	// Linger is a pause after a small batch, for items that nobody
	// is in a hurry for. Fewer, larger batches cost less.
	Linger time.Duration

	mu      sync.Mutex
	waiting []*call[Item, Result]
	running int // batches
	alone   chan struct{}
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
	first, err := b.admit(ctx, c)
	if err != nil {
		return none, err
	}
	if first {
		// The first caller runs its own batch, which saves two hand-offs between goroutines.
		b.run(ctx, c)
		if next := b.take(); next != nil {
			go b.drain(context.WithoutCancel(ctx), next)
		}
		return c.result, c.err
	}
	select {
	case <-c.done:
	case <-ctx.Done():
		return none, ctx.Err()
	}
	if errors.Is(c.err, errRunAlone) {
		return b.runAlone(ctx, item)
	}
	return c.result, c.err
}

func (b *Batcher[Item, Result]) admit(ctx context.Context, c *call[Item, Result]) (first bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.alone == nil {
		b.alone = make(chan struct{}, maxAlone)
	}
	switch {
	case b.running == 0:
		b.running++
		return true, nil
	case len(b.waiting) >= maxWaiting:
		return false, govern.Overloaded()
	}
	b.waiting = append(b.waiting, c)
	if b.Overlaps && b.running == 1 && len(b.waiting) >= crowd {
		b.running++
		go func() { b.drain(context.WithoutCancel(ctx), b.take()) }()
	}
	return false, nil
}

func (b *Batcher[Item, Result]) drain(ctx context.Context, calls []*call[Item, Result]) {
	for ; calls != nil; calls = b.take() {
		b.run(ctx, calls...)
		if len(calls) < 2*crowd {
			time.Sleep(b.Linger)
		}
	}
}

// take returns the next batch. If there is none, one fewer is running.
func (b *Batcher[Item, Result]) take() (calls []*call[Item, Result]) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running > 1 && len(b.waiting) < crowd {
		b.running--
		return nil
	}
	for size := 0; len(b.waiting) > 0 && len(calls) < maxItems && size < maxBytes; {
		c := b.waiting[0]
		b.waiting[0], b.waiting = nil, b.waiting[1:]
		select {
		case <-c.abandoned:
			continue
		default:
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
	// A batch runs for many callers, so under none's deadline.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), Timeout)
	defer cancel()
	return b.Run(ctx, items)
}
