// Package share divides a process's limited resources, such as memory and connections,
// among its callers, so that no key and no workspace can hold all of one.
//
// There is one rule: a caller may hold only a multiple of what it leaves free. A key that is alone can therefore use
// three quarters of a budget, and a workspace five sixths. The next caller can use the same fraction of what remains.
package share

import (
	"context"
	"slices"
	"sort"
	"sync"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
)

// A key may hold keyMultiple times the amount that stays free. A workspace's
// keys together may hold workspaceMultiple times that amount.
const (
	keyMultiple       = 3
	workspaceMultiple = 5
)

// Caller is the key and workspace that a claim is charged to.
type Caller struct {
	Workspace int64
	Key       uuid.UUID
}

// CallerOf returns the caller that a key stands for.
func CallerOf(key govern.Key) Caller { return Caller{key.Reach.WorkspaceID, key.ID} }

// Budget is an amount of something, such as bytes or connections. Keys that wait for it take turns.
type Budget struct {
	mu          sync.Mutex
	free        int
	byKey       map[uuid.UUID]int
	byWorkspace map[int64]int
	lines       []*line // the one that was served last is at the end
}

// line holds one key's waiting claims. The claim that needs least is first, since it will finish soonest.
type line struct {
	caller Caller
	waits  []*wait
}

type wait struct {
	claim    *Claim
	to, goal int
	granted  chan struct{}
}

func (w *wait) lacks() int { return w.goal - w.claim.held }

// NewBudget returns a budget of which all is free.
func NewBudget(size int) *Budget {
	return &Budget{free: size, byKey: map[uuid.UUID]int{}, byWorkspace: map[int64]int{}}
}

// NewWorkspaceBudget returns a budget for a resource that only one workspace uses.
// Its keys together can hold all of size, and any one of them about nine tenths.
func NewWorkspaceBudget(size int) *Budget {
	leftFree := (size + workspaceMultiple - 1) / workspaceMultiple
	return NewBudget(size + leftFree)
}

// Claim is what one request holds of a budget. It is for one goroutine at a time.
type Claim struct {
	budget *Budget
	caller Caller
	held   int
}

// Claim returns a claim that holds nothing yet.
func (b *Budget) Claim(caller Caller) Claim { return Claim{budget: b, caller: caller} }

// Turn waits for one unit of the budget, until ctx ends.
func (b *Budget) Turn(ctx context.Context, caller Caller) (release func(), err error) {
	claim := b.Claim(caller)
	return claim.Release, claim.Raise(ctx, 1, 1)
}

// Held returns what the claim holds.
func (c *Claim) Held() int { return c.held }

// TryRaise is Raise without the wait. It reports whether the claim now holds that much.
func (c *Claim) TryRaise(to, goal int) bool {
	if goal <= c.held {
		return true
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	return c.budget.grant(c, to, goal)
}

// Raise grows the claim to the amount to. The goal is the most that the claim will go on to need. Raise
// waits until the whole goal would fit, since otherwise claims that grow in steps could fill the budget with
// none able to finish. If ctx ends first, it returns govern.Overloaded and leaves the claim unchanged.
func (c *Claim) Raise(ctx context.Context, to, goal int) error {
	b := c.budget
	b.mu.Lock()
	if goal <= c.held || b.grant(c, to, goal) {
		b.mu.Unlock()
		return nil
	}
	w := &wait{c, to, goal, make(chan struct{})}
	line := b.join(w)
	b.mu.Unlock()

	select {
	case <-w.granted:
		return nil
	case <-ctx.Done():
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	place := slices.Index(line.waits, w)
	if place < 0 {
		return nil // it was granted just as ctx ended
	}
	line.waits = slices.Delete(line.waits, place, place+1)
	b.serve()
	return govern.Overloaded()
}

// Set makes the claim hold exactly this amount, without waiting. It can overdraw the budget,
// so use it for what is already allocated and cannot be refused. Later claims then wait.
func (c *Claim) Set(held int) {
	if held == c.held {
		return
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.budget.set(c, held)
	c.budget.serve()
}

// Release gives back all that the claim holds. It is safe to repeat, and on a zero Claim.
func (c *Claim) Release() { c.Set(0) }

// grant raises a claim if its goal is within its caller's share.
func (b *Budget) grant(c *Claim, to, goal int) bool {
	more := goal - c.held
	left := b.free - more
	// The share rule does not apply to a caller's only claim, or the last unit of a budget could never be used.
	within := func(held, multiple int) bool { return held == c.held || held+more <= multiple*left }
	if left < 0 || !within(b.byKey[c.caller.Key], keyMultiple) || !within(b.byWorkspace[c.caller.Workspace], workspaceMultiple) {
		return false
	}
	b.set(c, max(to, c.held))
	return true
}

func (b *Budget) set(c *Claim, held int) {
	more := held - c.held
	c.held, b.free = held, b.free-more
	add(b.byKey, c.caller.Key, more)
	add(b.byWorkspace, c.caller.Workspace, more)
}

func add[Owner comparable](held map[Owner]int, owner Owner, more int) {
	if held[owner] += more; held[owner] == 0 {
		delete(held, owner)
	}
}

// join puts a wait in its key's line, behind all that lack no more than it does.
func (b *Budget) join(w *wait) *line {
	i := slices.IndexFunc(b.lines, func(l *line) bool { return l.caller == w.claim.caller })
	if i < 0 {
		i, b.lines = len(b.lines), append(b.lines, &line{caller: w.claim.caller})
	}
	l := b.lines[i]
	place := sort.Search(len(l.waits), func(i int) bool { return l.waits[i].lacks() > w.lacks() })
	l.waits = slices.Insert(l.waits, place, w)
	return l
}

// serve grants what now fits, one claim from each line in turn. A grant frees
// nothing, so a line that was passed over needs no second look.
func (b *Budget) serve() {
	for i := 0; i < len(b.lines); {
		switch l := b.lines[i]; {
		case len(l.waits) == 0:
			b.lines = slices.Delete(b.lines, i, i+1)
		case b.grant(l.waits[0].claim, l.waits[0].to, l.waits[0].goal):
			close(l.waits[0].granted)
			l.waits[0], l.waits = nil, l.waits[1:]
			b.lines = append(slices.Delete(b.lines, i, i+1), l)
		default:
			i++
		}
	}
}
