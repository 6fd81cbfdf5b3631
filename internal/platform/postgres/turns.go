package postgres

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tonetify/govern/internal/platform/share"
)

// turns shares a pool's connections fairly among keys. The pool alone is first come, first served, so a
// thousand queries from one key would all go before one from another. Work with no caller in its context,
// such as a batch, does not wait for a turn, and so finds at most one query for each connection ahead of it.
type turns struct {
	budget   *share.Budget
	releases sync.Map // for each *pgx.Conn that a caller holds, the func that ends its turn
}

type turnKey struct{ *turns }

// poolTracer joins two tracers, since pgx takes only one and finds its hooks by their methods.
type poolTracer struct {
	defaultDeadline
	*turns
}

func newTurns(connections int) *turns { return &turns{budget: share.NewBudget(connections)} }

func (t *turns) TraceAcquireStart(ctx context.Context, _ *pgxpool.Pool, _ pgxpool.TraceAcquireStartData) context.Context {
	caller, found := share.CallerIn(ctx)
	if !found {
		return ctx
	}
	release, _ := t.budget.Turn(ctx, caller) // it fails only when ctx has ended, which the pool then reports
	return context.WithValue(ctx, turnKey{t}, release)
}

func (t *turns) TraceAcquireEnd(ctx context.Context, _ *pgxpool.Pool, acquired pgxpool.TraceAcquireEndData) {
	switch release, hasTurn := ctx.Value(turnKey{t}).(func()); {
	case !hasTurn:
	case acquired.Err != nil:
		release()
	default:
		t.releases.Store(acquired.Conn, release)
	}
}

func (t *turns) TraceRelease(_ *pgxpool.Pool, released pgxpool.TraceReleaseData) {
	stored, _ := t.releases.LoadAndDelete(released.Conn)
	if release, hasTurn := stored.(func()); hasTurn {
		release()
	}
}
