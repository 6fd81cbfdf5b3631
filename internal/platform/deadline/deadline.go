// Package deadline bounds waits on the database, so that one which has gone silent means a prompt refusal.
package deadline

import (
	"context"
	"time"

	"github.com/sethvargo/go-retry"
)

// Short bounds a batch, and any other short piece of work in the database.
const Short = 4 * time.Second

// Promptly bounds one step of a request that may itself last much longer, or have no deadline.
func Promptly[T any](ctx context.Context, step func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, Short)
	defer cancel()
	return step(ctx)
}

// RetryFor returns pauses that stop once limit has passed. Unlike a context's
// deadline, that lets the last try finish, and leaves its error as it is.
func RetryFor(limit time.Duration, pauses retry.Backoff) retry.Backoff {
	end := time.Now().Add(limit)
	return func(retries uint64) (time.Duration, bool) {
		pause, stop := pauses(retries)
		left := time.Until(end)
		return min(pause, left), stop || left <= 0
	}
}
