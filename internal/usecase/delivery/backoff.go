package delivery

import (
	"time"

	"github.com/sethvargo/go-retry"
)

const jitterPercent = 20

// backoff returns the delay after the nth failure in a row. It never exceeds limit.
func backoff(base, limit time.Duration, failures int) time.Duration {
	// Jitter goes both ways, so the cap leaves room for it.
	delays := retry.WithJitterPercent(jitterPercent,
		retry.WithCappedDuration(limit/(100+jitterPercent)*100, retry.NewExponential(base)))
	delay, _ := delays(uint64(failures - 1))
	return min(delay, limit)
}
