package share

import "context"

type callerKey struct{}

// For records the caller in ctx, for code that charges a budget but is not given the key, such as the connection pools.
func For(ctx context.Context, caller Caller) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// ForAll removes the caller from ctx. Work that serves many callers must not wait for the share of the one who began it.
func ForAll(ctx context.Context) context.Context { return context.WithValue(ctx, callerKey{}, nil) }

// CallerIn returns the caller that For has put in ctx.
func CallerIn(ctx context.Context) (caller Caller, found bool) {
	caller, found = ctx.Value(callerKey{}).(Caller)
	return caller, found
}
