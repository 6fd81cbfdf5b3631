package batch

import (
	"context"
	"time"
)

// Timeout bounds a batch, and any other short piece of work in the database.
const Timeout = 4 * time.Second

// Promptly bounds one step of a request that may itself last much longer, or have no deadline.
func Promptly[T any](ctx context.Context, step func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	return step(ctx)
}
