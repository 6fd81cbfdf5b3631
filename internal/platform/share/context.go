package share

import "context"

type callerKey struct{}

// For marks work as one caller's, for budgets that are drawn on far from where its key is known.
func For(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// ForAll marks work as nobody's own. Work that serves many callers must not wait for the share of the one who began it.
func ForAll(ctx context.Context) context.Context { return context.WithValue(ctx, callerKey{}, nil) }

// CallerIn returns the caller that For has put in ctx.
func CallerIn(ctx context.Context) (caller Caller, found bool) {
	caller, found = ctx.Value(callerKey{}).(Caller)
	return caller, found
}
