package delivery

import (
	"time"

	"github.com/sethvargo/go-retry"
)

const (
	jitterPercent = 20

	// No delay that is allowed takes more doublings than this to reach from a millisecond.
	maxDoublings = 43
)

// backoff returns the delay after the nth failure in a row. It never exceeds limit.
func backoff(base, limit time.Duration, failures int) (delay time.Duration) {
	// Jitter goes both ways, so the cap leaves room for it. A Backoff has state, so each call builds its own.
	delays := retry.WithJitterPercent(jitterPercent,
		retry.WithCappedDuration(limit/(100+jitterPercent)*100, retry.NewExponential(base)))
	for range min(failures, maxDoublings) {
		delay, _ = delays.Next()
	}
	return min(delay, limit)
}
